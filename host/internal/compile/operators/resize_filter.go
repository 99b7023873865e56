package operators

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// resizeFilter is how Resize finds and mixes the elements near each place.
type resizeFilter struct {
	mapping, rounding string
	// kernel weighs an element by its distance, up to radius. It is nil for "nearest".
	kernel                    func(distance *ir.Tensor) *ir.Tensor
	radius                    int
	antialias, excludeOutside bool
	extrapolated              float64
}

func filterOf(n *node) resizeFilter {
	f := resizeFilter{
		mapping: n.Choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"),
		rounding:  n.Choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		antialias: n.Flag("antialias", false), excludeOutside: n.Flag("exclude_outside", false),
		extrapolated: n.Float("extrapolation_value", 0),
	}
	if n.Opset < 11 {
		f.mapping, f.rounding = "asymmetric", "ceil_to_shrink"
	}
	switch n.Choice("mode", "nearest", "linear", "bilinear", "cubic") {
	case "linear", "bilinear":
		f.kernel, f.radius = linearWeight, 1
	case "cubic":
		f.kernel, f.radius = cubicWeight(n.Float("cubic_coeff_a", -0.75)), 2
	}
	return f
}

func linearWeight(distance *ir.Tensor) *ir.Tensor {
	return distance.Like(1).Sub(distance).Unary(abi.Relu)
}

// cubicWeight is the kernel of Keys (1981), factored so that its zeros are exact.
func cubicWeight(a float64) func(*ir.Tensor) *ir.Tensor {
	return func(d *ir.Tensor) *ir.Tensor {
		near := d.Times(a + 2).Plus(-1).Mul(d).Plus(-1)
		beyond := d.Plus(-2).Min(d.Like(0))
		return d.Less(d.Like(1)).Select(near, beyond.Mul(beyond).Times(a)).Mul(d.Plus(-1))
	}
}

func (f resizeFilter) apply(x *ir.Tensor, s stretch) *ir.Tensor {
	like := x
	if x.DType != abi.Float64 {
		like = x.Graph.Scalar(abi.Float32, 0)
	}
	places := f.places(like, s)
	var y *ir.Tensor
	if f.kernel == nil {
		y = x.Gather(s.axis, clampedIndices(f.nearest(places, s), s.from))
	} else {
		y = f.mix(x, places, s)
	}
	if s.start == nil {
		return y
	}
	inside := clampedPlaces(places, s.from).Equal(places)
	return lyingAlong(inside, x, s.axis).Select(y, y.Like(f.extrapolated))
}

// places returns where in the input each element of the result lies, in like's dtype.
func (f resizeFilter) places(like *ir.Tensor, s stretch) *ir.Tensor {
	size := func(e dim.Expr) *ir.Tensor { return sizeAs(like, e) }
	i, scale := like.Graph.Iota(s.to).Cast(like.DType), size(s.up).Div(size(s.down))
	shrink := func(x *ir.Tensor) *ir.Tensor { return x.Div(scale) } // as ONNX Runtime rounds it
	if f.kernel == nil && strings.HasPrefix(f.rounding, "round_prefer") {
		// A rounded scale would move a place that is halfway to one side.
		shrink = func(x *ir.Tensor) *ir.Tensor { return x.Mul(size(s.down)).Div(size(s.up)) }
	}
	centred, last, gaps := shrink(i.Plus(0.5)), size(s.from.Plus(-1)), s.to.Plus(-1)
	several := size(gaps.Min(dim.One)) // 0 for a result of one element, and otherwise 1
	switch f.mapping {
	case "asymmetric":
		return shrink(i)
	case "tf_half_pixel_for_nn":
		return centred
	case "pytorch_half_pixel":
		return centred.Plus(-0.5).Mul(several)
	case "half_pixel_symmetric":
		return centred.Plus(-0.5).Add(size(s.from.Mul(s.up).Sub(s.to.Mul(s.down))).Div(size(s.up.Times(2))))
	case "align_corners":
		return i.Mul(last).Div(size(gaps.Max(dim.One)))
	case "tf_crop_and_resize":
		start, end := like.Like(0), like.Like(1)
		if s.start != nil {
			start, end = s.start.Cast(like.DType), s.end.Cast(like.DType)
		}
		i = i.Add(like.Like(1).Sub(several).Times(0.5))
		return i.Mul(end.Sub(start)).Mul(last).Div(size(gaps.Max(dim.One))).Add(start.Mul(last))
	}
	return centred.Plus(-0.5)
}

func (f resizeFilter) nearest(places *ir.Tensor, s stretch) *ir.Tensor {
	switch {
	case f.rounding == "round_prefer_floor":
		return places.Plus(-0.5).Unary(abi.Ceil)
	case f.rounding == "round_prefer_ceil":
		return places.Plus(0.5).Unary(abi.Floor)
	case f.rounding == "ceil", f.rounding == "ceil_to_shrink" && s.up.Less(s.down):
		return places.Unary(abi.Ceil)
	}
	return places.Unary(abi.Floor)
}

// mix adds up the weighted elements around each place.
func (f resizeFilter) mix(x, places *ir.Tensor, s stretch) *ir.Tensor {
	reach, squeeze := dim.Const(f.radius), places.Like(1)
	stretched := f.antialias && s.up.Less(s.down) && !s.up.Is(dim.Zero)
	if stretched {
		reach, squeeze = reach.Mul(s.down).CeilDiv(s.up), sizeAs(places, s.up).Div(sizeAs(places, s.down))
	}
	steps := x.Graph.Iota(reach.Times(2)).Cast(places.DType).Sub(sizeAs(places, reach.Plus(-1)))
	taps := steps.Unsqueeze(1).Add(places.Unary(abi.Floor)) // [taps, places]
	weights := f.kernel(taps.Sub(places).Unary(abi.Abs).Mul(squeeze))
	if f.excludeOutside {
		weights = liesBelow(taps, s.from).Select(weights, weights.Like(0))
	}
	if f.excludeOutside || stretched {
		weights = weights.Div(weights.Reduce(abi.Add, 0).Max(weights.Like(0x1p-100)))
	}
	indices := clampedIndices(taps, s.from)
	if stretched {
		return x.Gather(s.axis, indices).Mul(lyingAlong(weights, x, s.axis)).Reduce(abi.Add, s.axis).Squeeze(s.axis)
	}
	var sum *ir.Tensor
	for tap := range 2 * f.radius {
		sum = plusOptional(x.Gather(s.axis, itemOf(indices, 0, tap)).Mul(lyingAlong(itemOf(weights, 0, tap), x, s.axis)), sum)
	}
	return sum
}

func clampedPlaces(places *ir.Tensor, size dim.Expr) *ir.Tensor {
	return places.Min(sizeAs(places, size.Plus(-1))).Max(places.Like(0))
}

// clampedIndices turns whole places into indices of an axis of the given size.
func clampedIndices(places *ir.Tensor, size dim.Expr) *ir.Tensor {
	return clampedPlaces(places.Cast(abi.Int64), size)
}

// lyingAlong shapes v so that its last axis meets the given one of x.
func lyingAlong(v, x *ir.Tensor, axis int) *ir.Tensor {
	return v.Reshape(slices.Concat(v.Shape, slices.Repeat([]dim.Expr{dim.One}, x.Rank()-1-axis))...)
}

// itemOf returns one index of an axis, without that axis.
func itemOf(x *ir.Tensor, axis, index int) *ir.Tensor {
	return x.Range(axis, dim.Const(index), dim.Const(index+1)).Squeeze(axis)
}
