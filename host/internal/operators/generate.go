package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Constant", constant, "value", "sparse_value", "value_int", "value_ints", "value_float", "value_floats", "value_string", "value_strings")
	define("ConstantOfShape", constantOfShape, "value")
	define("Range", numberRange)
}

func constant(n *node) *ir.Value {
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

func constantOfShape(n *node) *ir.Value {
	fill := n.Tensor("value")
	if fill == nil {
		fill = n.Scalar(abi.Float32, 0)
	}
	return fill.Reshape().Expand(sizes(n, 0)...)
}

func numberRange(n *node) *ir.Value {
	start, step := n.In(0).Reshape(), n.In(2).Reshape()
	var count dim.Expr
	if start.DType.IsInteger() {
		count = n.Expr(1).Sub(n.Expr(0)).CeilDiv(n.Expr(2))
	} else {
		steps := math.Ceil((n.StaticFloat(1) - n.StaticFloat(0)) / n.StaticFloat(2))
		if !(steps <= abi.MaxElements) {
			ir.Fail("a range from %v to %v in steps of %v has no end", n.StaticFloat(0), n.StaticFloat(1), n.StaticFloat(2))
		}
		count = dim.Const(int(max(steps, 0)))
	}
	return n.Iota(count.Max(dim.Zero)).Cast(start.DType).Mul(step).Add(start)
}
