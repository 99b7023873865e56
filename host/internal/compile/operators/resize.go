package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Upsample", resize, "mode", "scales")
	define("Resize", resize, "mode", "nearest_mode", "coordinate_transformation_mode", "cubic_coeff_a",
		"exclude_outside", "extrapolation_value", "antialias", "axes", "keep_aspect_ratio_policy")
}

// stretch is what Resize does to one axis. The scale is the ratio of two
// expressions, so that sizes stay symbolic.
type stretch struct {
	axis     int
	from, to dim.Expr
	up, down dim.Expr
	// start and end are the part of the axis to take, from 0 to 1. They may be nil.
	start, end *ir.Tensor
}

// resize works on one axis at a time, since every filter is separable.
func resize(n *node) *ir.Tensor {
	x, f := n.In(0), filterOf(n)
	stretches := slices.DeleteFunc(stretchesOf(n, f.mapping == "tf_crop_and_resize"), func(s stretch) bool {
		return s.start == nil && s.up.Is(s.down)
	})
	// With the channels last, a gather moves whole pixels.
	image := x.Rank() > 2 && !slices.ContainsFunc(stretches, func(s stretch) bool { return s.axis < 2 })
	if image {
		x = channelsLast(x)
	}
	if f.kernel != nil && len(stretches) > 0 {
		if x.DType.Bits() == 8 { // float32 holds these exactly, and is quicker
			x = x.Cast(abi.Float32)
		}
		x = working(x)
	}
	// Inner axes move in shorter runs, so they go while there is less to move.
	slices.SortFunc(stretches, func(s, t stretch) int { return t.axis - s.axis })
	for _, s := range stretches {
		if image {
			s.axis--
		}
		x = f.apply(x, s)
	}
	x = roundedTo(x, n.In(0).DType)
	if image {
		return channelsFirst(x)
	}
	return x
}

// roundedTo casts x, and gives the nearest integer of the dtype if it is not a float.
func roundedTo(x *ir.Tensor, dtype abi.DType) *ir.Tensor {
	if x.DType != dtype && dtype.IsInteger() {
		low, high := 0.0, math.Ldexp(1, dtype.Bits())
		if dtype.IsSigned() {
			low, high = -high/2, high/2
		}
		x = keepBetween(x.Unary(abi.Round), low, math.Floor(math.Nextafter(high, 0)))
	}
	return x.Cast(dtype)
}

func stretchesOf(n *node, cropped bool) []stretch {
	x := n.In(0)
	var stretches []stretch
	for _, axis := range n.IntList("axes", ir.Axes(x.Rank())...) {
		if slices.ContainsFunc(stretches, func(s stretch) bool { return s.axis == x.Axis(axis) }) {
			ir.Fail("it names axis %d twice", axis)
		}
		stretches = append(stretches, stretch{axis: x.Axis(axis), from: x.Dim(axis)})
	}
	// In opset 11 an input that is not used is empty.
	used := func(i int) bool { return n.Given(i) && !n.In(i).Len().Is(dim.Zero) }
	switch {
	case n.Has("scales"):
		scales, _ := n.Floats(abi.Float64, n.FloatList("scales")...).FloatBits()
		stretchBy(stretches, scales)
	case n.Opset < 11:
		stretchBy(stretches, n.FloatBits(1))
	case used(2) == used(3):
		ir.Fail("expected either scales or sizes")
	case used(2):
		stretchBy(stretches, n.FloatBits(2))
	default:
		stretchTo(stretches, sizes(n, 3), n.Choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"))
	}
	if cropped && used(1) {
		bounds := n.In(1).Reshape(dim.Const(2), dim.Const(len(stretches)))
		for i := range stretches {
			pair := itemOf(bounds, 1, i)
			stretches[i].start, stretches[i].end = itemOf(pair, 0, 0), itemOf(pair, 0, 1)
		}
	}
	return stretches
}

// stretchBy takes the bits of the scales, which old exporters compute from the sizes.
func stretchBy(stretches []stretch, scales []dim.Expr) {
	if len(scales) != len(stretches) {
		ir.Fail("expected %d scales, got %v", len(stretches), floatHints(scales))
	}
	for i, scale := range scales {
		if _, ok := ratioTerm.Evaluate(scale.Hint(), 0); !ok {
			ir.Fail("cannot resize by the scales %v", floatHints(scales))
		}
		s := &stretches[i]
		s.up, s.down = ratioTerm.Call(scale, dim.Zero), ratioTerm.Call(scale, dim.One)
		s.to = s.from.Mul(s.up).Div(s.down)
	}
}

// ratioTerm takes the bits of a scale, and 0 for its numerator or 1 for its denominator.
var ratioTerm = &dim.Function{Evaluate: func(bits, term int) (int, bool) {
	if scale := ir.FromBits(bits); scale >= 0x1p-30 && scale <= 0x1p30 {
		return simplestRatio(scale)[term], true
	}
	return 0, false
}}

// floatHints returns the numbers that the bits stand for with the inputs at hand.
func floatHints(bits []dim.Expr) (numbers []float64) {
	for _, e := range bits {
		numbers = append(numbers, ir.FromBits(e.Hint()))
	}
	return numbers
}

// simplestRatio returns the first fraction, in x's continued one, that is the same
// float32. The model's author wrote 0.7 and meant 7/10, which takes 10 pixels to 7.
func simplestRatio(x float64) [2]int {
	p, q, lastP, lastQ := 1.0, 0.0, 0.0, 1.0
	for rest := x; float32(p/q) != float32(x); {
		whole := math.Floor(rest)
		p, q, lastP, lastQ, rest = whole*p+lastP, whole*q+lastQ, p, q, 1/(rest-whole)
	}
	return [2]int{int(p), int(q)}
}

func stretchTo(stretches []stretch, sizes []dim.Expr, policy string) {
	if len(sizes) != len(stretches) {
		ir.Fail("expected %d sizes, got %v", len(stretches), sizes)
	}
	for i, size := range sizes {
		s := &stretches[i]
		s.to, s.up, s.down = size, size, s.from
	}
	if policy == "stretch" {
		return
	}
	chosen := stretches[0]
	for _, s := range stretches[1:] {
		if s.up.Mul(chosen.down).Less(chosen.up.Mul(s.down)) == (policy == "not_larger") {
			chosen = s
		}
	}
	for i := range stretches {
		s := &stretches[i]
		s.up, s.down = chosen.up, chosen.down
		s.to = s.from.Mul(s.up).Times(2).Add(s.down).Div(s.down.Times(2)) // halves round up
	}
}
