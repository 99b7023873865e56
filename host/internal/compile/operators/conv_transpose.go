package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("ConvTranspose", convTranspose, windowAttributes("group", "output_padding", "output_shape")...)
}

// convTranspose is one ordinary convolution of stride 1. Along an axis of stride s,
// the outputs come in blocks of s, and each place in a block (a phase) meets only
// every s-th weight. So the phases are computed as channels, and then interleaved.
func convTranspose(n *node) *ir.Tensor {
	image, weights, groups := channelsLast(n.In(0)), n.In(1), n.Int("group", 1)
	if weights.Rank() != image.Rank() || groups < 1 || !weights.Dim(0).Is(image.Dim(-1)) || weights.Dim(0).Static()%groups != 0 {
		ir.Fail("the weights %v do not fit the image %v in %d groups", weights, n.In(0), groups)
	}
	in := spatial(image)
	w := kernelOf(n, dim.Statics(weights.Shape[2:]), len(in))
	if !slices.Equal(w.Kernel, dim.Statics(weights.Shape[2:])) {
		ir.Fail("the weights %v do not have the kernel_shape %v", weights, w.Kernel)
	}
	starts, out := transposedCrop(n, w, in)
	filters, phased := phaseFilters(weights, w, groups)
	for axis, size := range in {
		// Only the blocks that reach into the crop are computed.
		stride, overlap := dim.Const(w.Strides[axis]), phased.Extent(axis).Plus(-1)
		skipped := starts[axis].Div(stride).Min(overlap)
		starts[axis] = starts[axis].Sub(skipped.Mul(stride))
		blocks := starts[axis].Add(out[axis]).CeilDiv(stride).Max(dim.One)
		phased.Pads[axis], phased.Pads[len(in)+axis] = overlap.Sub(skipped), blocks.Add(skipped).Sub(size).Max(dim.Zero)
	}
	y, perGroup := image.Conv(filters, phased, groups), weights.Dim(1)
	if n.Given(2) {
		g, phases := dim.Const(groups), dim.Product(dim.Consts(w.Strides...))
		y = y.Add(n.In(2).Reshape(g, dim.One, perGroup).Expand(g, phases, perGroup).Copy().Reshape(y.Dim(-1)))
	}
	y = interleavePhases(y, w.Strides, groups, perGroup)
	for axis := range in {
		y = y.Slice(1+axis, starts[axis], out[axis], 1)
	}
	return channelsFirst(y)
}

// transposedCrop returns which part of the whole result the node keeps, for each
// axis. The part may reach outside the whole.
func transposedCrop(n *node, w ir.Window, in []dim.Expr) (starts, out []dim.Expr) {
	axes, mode := len(in), autoPad(n)
	extra, asked := n.IntList("output_padding", make([]int, axes)...), n.IntList("output_shape")
	if len(asked) == axes+2 {
		asked = asked[2:]
	}
	if len(extra) != axes || slices.Min(extra) < 0 || len(asked) != 0 && len(asked) != axes {
		ir.Fail("output_padding %v and output_shape %v do not fit %d axes", extra, asked, axes)
	}
	for axis, size := range in {
		whole := covered(w, axis, size).Plus(extra[axis])
		start, kept := w.Pads[axis], whole.Sub(w.Pads[axis]).Sub(w.Pads[axes+axis])
		if len(asked) > 0 || mode == "SAME_UPPER" || mode == "SAME_LOWER" {
			kept = size.Times(w.Strides[axis])
			if len(asked) > 0 {
				kept = dim.Const(asked[axis])
			}
			start = paddingBefore(whole.Sub(kept).Max(dim.Zero), mode)
		}
		if kept.Less(dim.Zero) {
			ir.Fail("the image %v would have the size %v along axis %d", n.In(0), kept, 2+axis)
		}
		starts, out = append(starts, start), append(out, kept)
	}
	return starts, out
}

// phaseFilters turns weights [C, M/groups, kernel…] into the filters of a Conv whose
// channels are [groups, phases…, M/groups], and returns that Conv's window too.
func phaseFilters(weights *ir.Tensor, w ir.Window, groups int) (*ir.Tensor, ir.Window) {
	axes := len(w.Kernel)
	phased := ir.Window{Strides: slices.Repeat([]int{1}, axes), Dilations: slices.Clone(w.Dilations), Pads: make([]dim.Expr, 2*axes)}
	shape := []dim.Expr{dim.Const(groups), weights.Dim(0).Div(dim.Const(groups)), weights.Dim(1)}
	var tapAxes, phaseAxes []int
	for axis, stride := range dim.Consts(w.Strides...) {
		if dilation := dim.Const(w.Dilations[axis]); stride != dim.One && dilation != dim.One {
			spread := padAxis(weights.Unsqueeze(3+axis), 3+axis, dim.Zero, dilation.Plus(-1), weights.Like(0))
			weights = spread.Reshape(ir.With(weights.Shape, 2+axis, weights.Dim(2+axis).Mul(dilation))...)
			weights, phased.Dilations[axis] = weights.Slice(2+axis, dim.Zero, w.Extent(axis), 1), 1
		}
		taps := weights.Dim(2 + axis).CeilDiv(stride)
		weights = padAxis(weights, 2+axis, dim.Zero, taps.Mul(stride).Sub(weights.Dim(2+axis)), weights.Like(0))
		tapAxes, phaseAxes = append(tapAxes, len(shape)), append(phaseAxes, len(shape)+1)
		shape, phased.Kernel = append(shape, taps, stride), append(phased.Kernel, taps.Static())
	}
	weights = weights.Reshape(shape...)
	for _, axis := range tapAxes {
		weights = weights.Reverse(axis)
	}
	weights = weights.Transpose(slices.Concat([]int{0}, phaseAxes, []int{2, 1}, tapAxes)...).Copy()
	return weights.Reshape(slices.Concat([]dim.Expr{dim.Product(weights.Shape[:axes+2])}, weights.Shape[axes+2:])...), phased
}

// interleavePhases turns [N, blocks…, groups·phases…·perGroup] into a channels-last image.
func interleavePhases(y *ir.Tensor, strides []int, groups int, perGroup dim.Expr) *ir.Tensor {
	axes := len(strides)
	order, shape := []int{0}, []dim.Expr{y.Dim(0)}
	for axis, stride := range strides {
		order, shape = append(order, 1+axis, axes+2+axis), append(shape, y.Dim(1+axis).Times(stride))
	}
	y = y.Reshape(slices.Concat(y.Shape[:1+axes], dim.Consts(groups), dim.Consts(strides...), []dim.Expr{perGroup})...)
	return y.Transpose(append(order, 1+axes, 2*axes+2)...).Reshape(append(shape, perGroup.Times(groups))...)
}
