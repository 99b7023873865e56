package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	for name, f := range map[string]abi.Func{
		"ReduceSum": abi.Add, "ReduceProd": abi.Mul, "ReduceMin": abi.Min, "ReduceMax": abi.Max, "ReduceMean": abi.Mean,
	} {
		defineReduction(name, func(x *ir.Value, axes []int) *ir.Value { return x.Reduce(f, axes...) })
	}
}

// defineReduction adds an operator whose function keeps the axes, with size 1.
func defineReduction(name string, reduce func(x *ir.Value, axes []int) *ir.Value) {
	define(name, func(n *node) *ir.Value {
		x := n.In(0)
		axes, _ := axesOf(n, 1)
		if len(axes) == 0 && !n.Flag("noop_with_empty_axes", false) {
			axes = ir.Axes(x.Rank())
		}
		y := reduce(x, axes)
		if n.Flag("keepdims", true) {
			return y
		}
		return y.Squeeze(axes...)
	}, "axes", "keepdims", "noop_with_empty_axes")
}
