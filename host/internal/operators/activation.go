package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Relu", unary(abi.Relu))
	define("Sigmoid", unary(abi.Sigmoid))
	define("Tanh", unary(abi.Tanh))
	define("Gelu", gelu, "approximate")
	define("Clip", clip, "min", "max")
	define("Softmax", softmax, "axis")
}

func gelu(n *node) *ir.Value {
	if n.Choice("approximate", "none", "tanh") == "tanh" {
		return n.In(0).Unary(abi.GeluTanh)
	}
	return n.In(0).Unary(abi.Gelu)
}

func clip(n *node) *ir.Value {
	y := n.In(0)
	bound := func(attribute string, input int) *ir.Value {
		if n.Has(attribute) {
			return y.Like(n.Float(attribute, 0))
		}
		if n.Given(input) {
			return n.In(input).Reshape()
		}
		return nil
	}
	if low := bound("min", 1); low != nil {
		y = y.Max(low)
	}
	if high := bound("max", 2); high != nil {
		y = y.Min(high)
	}
	return y
}

func softmax(n *node) *ir.Value { return alongAxis(n, (*ir.Value).Softmax) }

// alongAxis applies one of the softmax family. Before opset 13 they worked on all
// the axes from the given one on, as if those were one.
func alongAxis(n *node, f func(x *ir.Value, axis int) *ir.Value) *ir.Value {
	x := n.In(0)
	if n.Opset >= 13 {
		return f(x, n.Int("axis", -1))
	}
	axis := x.Axis(n.Int("axis", 1))
	return f(mergeFrom(x, axis), axis).Reshape(x.Shape...)
}
