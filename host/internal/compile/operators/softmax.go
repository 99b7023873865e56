package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Softmax", softmax, "axis")
	define("LogSoftmax", func(n *node) *ir.Tensor { return alongAxis(n, logSoftmax) }, "axis")
	define("Hardmax", func(n *node) *ir.Tensor { return alongAxis(n, hardmax) }, "axis")
}

func softmax(n *node) *ir.Tensor { return alongAxis(n, (*ir.Tensor).Softmax) }

// alongAxis applies one of the softmax family. Before opset 13 they worked on all
// the axes from the given one on, as if those were one.
func alongAxis(n *node, f func(x *ir.Tensor, axis int) *ir.Tensor) *ir.Tensor {
	x := n.In(0)
	if n.Opset >= 13 {
		return f(x, n.Int("axis", -1))
	}
	axis := x.Axis(n.Int("axis", 1))
	return f(mergeFrom(x, axis), axis).Reshape(x.Shape...)
}

func logSoftmax(x *ir.Tensor, axis int) *ir.Tensor {
	shifted := working(x)
	shifted = shifted.Sub(shifted.Reduce(abi.Max, axis))
	// The greatest power is 1. It is summed apart, or it would swallow a tiny remainder.
	powers := shifted.Unary(abi.Exp)
	ones := powers.Unary(abi.Floor)
	remainder := powers.Sub(ones).Reduce(abi.Add, axis).Add(ones.Reduce(abi.Add, axis).Plus(-1))
	return shifted.Sub(logOnePlus(remainder)).Cast(x.DType)
}

func hardmax(x *ir.Tensor, axis int) *ir.Tensor {
	return x.ArgSort(axis, x.Dim(axis).Min(dim.One), true).Equal(positionsAlong(x, axis)).Cast(x.DType)
}
