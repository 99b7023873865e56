package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("DeformConv", deformConv, "kernel_shape", "pads", "strides", "dilations", "group", "offset_group")
}

// deformConv samples every window's taps, lays them end to end, and convolves that.
func deformConv(n *node) *ir.Tensor {
	image, weights := working(sampledImage(n.In(0))), working(n.In(1))
	sizes, batch, groups := spatial(image), image.Dim(0), dim.Const(n.Int("offset_group", 1))
	w := windowOf(n, sizes, dim.Statics(weights.Shape[min(2, weights.Rank()):]))
	windows, kernel := w.Slide(sizes), dim.Consts(w.Kernel...)
	count := dim.Product(kernel)
	// byTap gives [batch, windows…, kernel…, groups, each].
	byTap := func(i, each int) *ir.Tensor {
		want := slices.Concat([]dim.Expr{batch, groups.Mul(count).Times(each)}, windows)
		if !slices.EqualFunc(n.In(i).Shape, want, dim.Expr.Is) {
			ir.Fail("expected input %d to have the shape %v, got %v", i, want, n.In(i))
		}
		x := channelsLast(working(n.In(i)))
		return x.Reshape(slices.Concat(x.Shape[:x.Rank()-1], []dim.Expr{groups}, kernel, dim.Consts(each))...).MoveAxis(1+len(sizes), -2)
	}
	var taps [][]imageTap
	offsets := byTap(2, len(sizes))
	for axis, places := range tapPlaces(n.Graph, w, windows) {
		taps = append(taps, tapsAround(itemOf(offsets, -1, axis).Add(places.Cast(image.DType).Unsqueeze(-1)), 1, linearWeight))
	}
	// The group is one more axis of the image, and the mask is its weight.
	group := imageTap{places: n.Iota(groups)}
	if n.Given(4) {
		group.weights = byTap(4, 1).Squeeze(-1)
	}
	grouped := image.Reshape(slices.Concat(image.Shape[:image.Rank()-1], []dim.Expr{groups, image.Dim(-1).Div(groups)})...)
	line := samplePixels(grouped, append(taps, []imageTap{group})).Reshape(batch, dim.Product(windows).Mul(count), image.Dim(-1))
	apart := ir.Window{Kernel: []int{count.Static()}, Strides: []int{count.Static()}, Dilations: []int{1}, Pads: dim.Consts(0, 0)}
	y := line.Conv(mergeFrom(weights, 2), apart, n.Int("group", 1)).Cast(n.In(0).DType)
	return channelsFirst(plusOptional(y, n.Optional(3)).Reshape(slices.Concat([]dim.Expr{batch}, windows, y.Shape[2:])...))
}
