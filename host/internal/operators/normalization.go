package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("LayerNormalization", layerNormalization, "axis", "epsilon", "stash_type")
	define("BatchNormalization", batchNormalization, "epsilon", "momentum", "spatial", "training_mode")
}

func layerNormalization(n *node) []*ir.Value {
	x, epsilon := n.In(0), n.Float("epsilon", 1e-5)
	axis := x.Axis(n.Int("axis", -1))
	y := x.Normalize(axis, abi.Normalize{Epsilon: epsilon}).Mul(n.In(1))
	if n.Given(2) {
		y = y.Add(n.In(2))
	}
	if n.NumOutputs() == 1 {
		return []*ir.Value{y}
	}
	x, axes := x.Cast(n.DType("stash_type", abi.Float32)), ir.Axes(x.Rank())[axis:]
	mean := x.Reduce(abi.Mean, axes...)
	deviation := x.Sub(mean)
	variance := deviation.Mul(deviation).Reduce(abi.Mean, axes...)
	return []*ir.Value{y, mean, variance.Plus(epsilon).Unary(abi.Sqrt).Unary(abi.Reciprocal)}
}

func batchNormalization(n *node) *ir.Value {
	if n.Flag("training_mode", false) || !n.Flag("spatial", true) || n.NumOutputs() > 1 {
		ir.Unsupported("only inference with statistics for each channel is supported")
	}
	x := n.In(0)
	in := func(i int) *ir.Value { return n.In(i).Cast(x.DType) }
	// With constant statistics this folds to one multiply and one add.
	scale := in(1).Div(in(4).Plus(n.Float("epsilon", 1e-5)).Unary(abi.Sqrt))
	shift := in(2).Sub(in(3).Mul(scale))
	return x.Mul(perChannel(scale, x)).Add(perChannel(shift, x))
}

// perChannel shapes a vector to broadcast along the channels of x [N, C, …].
func perChannel(vector, x *ir.Value) *ir.Value {
	return vector.Reshape(slices.Concat([]dim.Expr{vector.Len()}, slices.Repeat([]dim.Expr{dim.One}, max(x.Rank()-2, 0)))...)
}
