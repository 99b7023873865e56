package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Constant", constant, "value", "sparse_value", "value_int", "value_ints", "value_float", "value_floats", "value_string", "value_strings")
	define("ConstantOfShape", constantOfShape, "value")
	define("Range", numberRange, "stash_type")
	define("EyeLike", eyeLike, "dtype", "k")
	define("OneHot", oneHot, "axis")
}

func constant(n *node) *ir.Tensor {
	switch {
	case n.Has("sparse_value"):
		return n.Tensor("sparse_value")
	case n.Has("value_int"):
		return n.Ints(n.Int("value_int", 0)).Reshape()
	case n.Has("value_ints"):
		return n.Ints(n.IntList("value_ints")...)
	case n.Has("value_float"):
		return n.Scalar(abi.Float32, n.Float("value_float", 0))
	case n.Has("value_floats"):
		return n.Floats(abi.Float32, n.FloatList("value_floats")...)
	case n.Has("value_string"):
		return n.Constant(ir.NewStrings([]string{n.Text("value_string", "")}))
	case n.Has("value_strings"):
		strings := n.TextList("value_strings")
		return n.Constant(ir.NewStrings(strings, len(strings)))
	}
	n.Require("value")
	return n.Tensor("value")
}

func constantOfShape(n *node) *ir.Tensor {
	fill := n.Tensor("value")
	if fill == nil {
		fill = n.Scalar(abi.Float32, 0)
	}
	return fill.Reshape().Expand(sizes(n, 0)...)
}

func numberRange(n *node) *ir.Tensor {
	ir.SameDType(n.Inputs()...)
	start, step := summable(soleElement(n, 0)), summable(soleElement(n, 2))
	return n.Iota(rangeLength(n).Max(dim.Zero)).Cast(start.DType).Mul(step).Add(start).Cast(n.In(0).DType)
}

func rangeLength(n *node) dim.Expr {
	start, wholeStart := wholeInput(n, 0)
	end, wholeEnd := wholeInput(n, 1)
	step, wholeStep := wholeInput(n, 2)
	if wholeStart && wholeEnd && wholeStep && !step.Is(dim.Zero) {
		return end.Sub(start).CeilDiv(step)
	}
	start, end, step = n.FloatBits(0)[0], n.FloatBits(1)[0], n.FloatBits(2)[0]
	span := floatDifference.Call(end, start)
	if _, ok := stepsAcross.Evaluate(span.Hint(), step.Hint()); !ok {
		given := floatHints([]dim.Expr{start, end, step})
		ir.Fail("a range from %v to %v in steps of %v has no end", given[0], given[1], given[2])
	}
	return stepsAcross.Call(span, step)
}

// These take the bits of floats.
var (
	floatDifference = &dim.Function{Evaluate: func(a, b int) (int, bool) {
		return int(math.Float64bits(ir.FromBits(a) - ir.FromBits(b))), true
	}}
	stepsAcross = &dim.Function{Evaluate: func(span, step int) (int, bool) {
		steps := math.Ceil(ir.FromBits(span) / ir.FromBits(step))
		return int(max(steps, 0)), steps <= abi.MaxElements && ir.FromBits(step) != 0
	}}
)

// wholeInput returns an input of one element as an expression, if it is an integer
// or a float that is known to hold one. Exporters cast sizes to floats.
func wholeInput(n *node, i int) (dim.Expr, bool) {
	const exact = 1 << 24 // in a float32
	v := soleElement(n, i)
	if v.DType.IsInteger() {
		return n.Expr(i), true
	}
	if x, ok := v.Uniform(); ok && x == math.Trunc(x) && math.Abs(x) < exact {
		return dim.Const(int(x)), true
	}
	if cast := v.Base(); cast.Op == (abi.Cast{}) && cast.Inputs[0].DType.IsInteger() && v.DType.Bits() >= 32 {
		if e, ok := cast.Inputs[0].Elements(); ok && len(e) == 1 && e[0].Less(dim.Const(exact)) && dim.Const(-exact).Less(e[0]) {
			return e[0], true
		}
	}
	return dim.Zero, false
}

func eyeLike(n *node) *ir.Tensor {
	x := n.In(0)
	if x.Rank() != 2 {
		ir.Fail("expected a matrix, got %v", x)
	}
	return diagonalColumns(x, n.Ints(n.Int("k", 0))).Equal(positionsAlong(x, 1)).Cast(n.DType("dtype", x.DType))
}

func oneHot(n *node) *ir.Tensor {
	indices, values := n.In(0).Cast(abi.Int64), n.In(2)
	depth, whole := wholeInput(n, 1)
	if !whole {
		depth = truncatedInput(n, 1)
	}
	if depth.Less(dim.One) || values.Rank() != 1 || !values.Len().Is(dim.Const(2)) {
		ir.Fail("expected a positive depth and two values, got %v and %v", depth, values)
	}
	if n.Opset >= 11 {
		indices = indices.Less(indices.Like(0)).Select(indices.Add(sizeAsScalar(n.Graph, depth)), indices)
	}
	hot := indices.Unsqueeze(-1).Equal(n.Iota(depth)).MoveAxis(-1, n.Int("axis", -1))
	return hot.Select(values.Gather(0, indices.Like(1)), values.Gather(0, indices.Like(0)))
}

func truncatedInput(n *node, i int) dim.Expr {
	x := n.StaticFloat(i)
	if !(math.Abs(x) <= abi.MaxElements) {
		ir.Fail("expected a size as input %d, got %v", i, x)
	}
	return dim.Const(int(x))
}
