package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("MaxPool", maxPool, windowAttributes("ceil_mode", "storage_order")...)
	define("AveragePool", averagePool, windowAttributes("ceil_mode", "count_include_pad")...)
	define("LpPool", lpPool, windowAttributes("ceil_mode", "p")...)
	define("GlobalMaxPool", func(n *node) *ir.Tensor { return poolAll(n.In(0), abi.Max) })
	define("GlobalAveragePool", func(n *node) *ir.Tensor { return poolAll(n.In(0), abi.Mean) })
	define("GlobalLpPool", func(n *node) *ir.Tensor {
		return pooledNorm(n, func(x *ir.Tensor) *ir.Tensor { return poolAll(x, abi.Add) })
	}, "p")
	define("MaxUnpool", maxUnpool, "kernel_shape", "pads", "strides")
	define("LRN", localResponseNormalization, "alpha", "beta", "bias", "size")
}

func poolAll(x *ir.Tensor, f abi.Func) *ir.Tensor {
	return x.Reduce(f, ir.Axes(x.Rank())[x.Axis(1)+1:]...)
}

func averagePool(n *node) *ir.Tensor {
	image := channelsLast(n.In(0))
	return channelsFirst(image.Pool(abi.Mean, windowOf(n, spatial(image), nil), n.Flag("count_include_pad", false)))
}

func maxPool(n *node) []*ir.Tensor {
	image := channelsLast(n.In(0))
	w := windowOf(n, spatial(image), nil)
	y := image.Pool(abi.Max, w, false)
	if !n.Wants(1) {
		return []*ir.Tensor{channelsFirst(y)}
	}
	pixels, area := firstMatches(image, y, w), dim.Product(spatial(image))
	if n.Flag("storage_order", false) { // column-major
		order := ir.Axes(image.Rank() - 2)
		slices.Reverse(order)
		pixels = n.Iota(area).Reshape(ir.Permute(spatial(image), order)...).Transpose(order...).Reshape(area).Gather(0, pixels)
	}
	planes := n.Iota(y.Dim(0).Mul(y.Dim(-1))).Mul(n.Literal(area)).Reshape(y.Dim(0), y.Dim(-1))
	return []*ir.Tensor{channelsFirst(y), channelsFirst(pixels).Add(lyingAlong(planes, y, 1))}
}

// firstMatches returns the first pixel of each window that has the pooled value y.
func firstMatches(image, y *ir.Tensor, w ir.Window) *ir.Tensor {
	g, sizes := image.Graph, spatial(image)
	batch, area, channels := image.Dim(0), dim.Product(sizes), image.Dim(-1)
	pixels, inside := pixelNumbers(g.Scalar(abi.Int64, 0), sizes, tapPlaces(g, w, spatial(y)))
	windows, taps := dim.Product(spatial(y)), dim.Product(dim.Consts(w.Kernel...))
	pixels, inside = pixels.Reshape(windows, taps), inside.Reshape(windows, taps, dim.One)
	seen := image.Reshape(batch, area, channels).Gather(1, pixels)
	matches := seen.Equal(y.Reshape(batch, windows, dim.One, channels)).Binary(abi.Or, seen.Equal(seen).Unary(abi.Not))
	last := g.Literal(area.Plus(-1))
	return matches.Binary(abi.And, inside).Select(pixels.Unsqueeze(2), last).Reduce(abi.Min, 2).Reshape(y.Shape...)
}

// pixelNumbers turns whole places along each axis into row-major numbers of pixels
// in a batch of images, and says which are inside. The others have the number −1.
func pixelNumbers(image *ir.Tensor, sizes []dim.Expr, places []*ir.Tensor) (pixels, inside *ir.Tensor) {
	pixels, inside = image, image.Graph.Scalar(abi.Bool, 1)
	for axis, size := range sizes {
		pixels = pixels.Mul(sizeAs(pixels, size)).Add(places[axis].Cast(abi.Int64))
		inside = inside.Binary(abi.And, liesBelow(places[axis], size))
	}
	return inside.Select(pixels, pixels.Like(-1)), inside
}

func maxUnpool(n *node) *ir.Tensor {
	x, shape := n.In(0), slices.Clone(n.In(0).Shape)
	in := spatial(channelsLast(x))
	w := kernelOf(n, nil, len(in))
	for axis, size := range in {
		shape[2+axis] = covered(w, axis, size).Sub(w.Pads[axis]).Sub(w.Pads[len(in)+axis])
	}
	if n.Given(2) {
		shape = sizes(n, 2)
	}
	indices := checkedBelow(n.In(1).AsIndices().Reshape(x.Len()), dim.Product(shape))
	return x.Like(0).Expand(dim.Product(shape)).Scatter("", 0, indices, x.Reshape(x.Len())).Reshape(shape...)
}

func lpPool(n *node) *ir.Tensor {
	return pooledNorm(n, func(x *ir.Tensor) *ir.Tensor {
		image := channelsLast(x)
		sizes := spatial(image)
		w := windowOf(n, sizes, nil)
		// With padding under every tap, each mean has the same divisor.
		for axis, windows := range w.Slide(sizes) {
			w.Pads[len(sizes)+axis] = covered(w, axis, windows).Sub(sizes[axis]).Sub(w.Pads[axis]).Max(dim.Zero)
		}
		w.Ceil = false
		return channelsFirst(image.Pool(abi.Mean, w, true).Mul(sizeAs(x, dim.Product(dim.Consts(w.Kernel...)))))
	})
}

// pooledNorm returns the p-norm of the input, given a way to add up its powers.
func pooledNorm(n *node, sum func(*ir.Tensor) *ir.Tensor) *ir.Tensor {
	x, p := working(n.In(0)), float64(n.Int("p", 2))
	if p < 1 {
		ir.Fail("expected a positive p, got %v", p)
	}
	if p == 2 {
		return sum(x.Mul(x)).Unary(abi.Sqrt).Cast(n.In(0).DType)
	}
	return sum(x.Unary(abi.Abs).Binary(abi.Pow, x.Like(p))).Binary(abi.Pow, x.Like(1/p)).Cast(n.In(0).DType)
}

func localResponseNormalization(n *node) *ir.Tensor {
	n.Require("size")
	x, size := working(n.In(0)), n.Int("size", 0)
	// The window slides over the channels, so the pixels stand where channels would.
	w := ir.Window{Kernel: []int{size}, Strides: []int{1}, Dilations: []int{1}, Pads: dim.Consts((size-1)/2, size/2)}
	energy := mergeFrom(x.Mul(x), x.Axis(1)+1).Pool(abi.Mean, w, true).Reshape(x.Shape...)
	energy = energy.Times(n.Float("alpha", 1e-4)).Plus(n.Float("bias", 1))
	if beta := n.Float("beta", 0.75); beta != 0.75 {
		return x.Div(energy.Binary(abi.Pow, x.Like(beta))).Cast(n.In(0).DType)
	}
	return x.Div(energy.Unary(abi.Sqrt).Mul(energy).Unary(abi.Sqrt)).Cast(n.In(0).DType)
}
