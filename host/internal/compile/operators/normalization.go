package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("LayerNormalization", layerNormalization, "axis", "epsilon", "stash_type")
	define("RMSNormalization", rmsNormalization, "axis", "epsilon", "stash_type")
	define("InstanceNormalization", formula(instanceNormalization), "epsilon")
	define("GroupNormalization", formula(groupNormalization), "epsilon", "num_groups", "stash_type")
	define("BatchNormalization", batchNormalization, "epsilon", "momentum", "spatial", "training_mode")
	define("MeanVarianceNormalization", formula(meanVarianceNormalization), "axes", "epsilon")
	define("LpNormalization", formula(lpNormalization), "axis", "p")
}

func layerNormalization(n *node) []*ir.Tensor {
	x, epsilon := n.In(0), n.Float("epsilon", 1e-5)
	axis := x.Axis(n.Int("axis", -1))
	y := x.Normalize(axis, abi.Normalize{Epsilon: epsilon}).Mul(n.In(1).Expand(x.Shape...))
	if n.Given(2) {
		y = y.Add(n.In(2).Expand(x.Shape...))
	}
	if n.NumOutputs() == 1 {
		return []*ir.Tensor{y}
	}
	stash := n.DType("stash_type", abi.Float32)
	mean, inverse := rowStatistics(x, axis, abi.Normalize{Epsilon: epsilon})
	return []*ir.Tensor{y, mean.Cast(stash), inverse.Cast(stash)}
}

// moments returns the mean and the variance over some axes, which keep size 1.
func moments(x *ir.Tensor, axes []int) (mean, variance *ir.Tensor) {
	mean = x.Reduce(abi.Mean, axes...)
	deviation := x.Sub(mean)
	return mean, deviation.Mul(deviation).Reduce(abi.Mean, axes...)
}

func rmsNormalization(n *node) *ir.Tensor {
	x, scale := n.In(0), n.In(1)
	y := x.Normalize(n.Int("axis", -1), abi.Normalize{Epsilon: n.Float("epsilon", 1e-5), RMS: true})
	return y.Cast(scale.DType).Mul(scale.Expand(x.Shape...))
}

func instanceNormalization(n *node, x *ir.Tensor) *ir.Tensor {
	return scaleChannels(n, normalizeGroups(n, x, x.Dim(1))).Reshape(x.Shape...)
}

func groupNormalization(n *node, x *ir.Tensor) *ir.Tensor {
	y := normalizeGroups(n, x, channelGroups(x, n.Int("num_groups", 0)))
	if n.Opset >= 21 { // before, each group had one scale
		y = y.Reshape(x.Shape...)
	}
	return scaleChannels(n, y).Reshape(x.Shape...)
}

// channelGroups checks that the channels of x make so many groups.
func channelGroups(x *ir.Tensor, groups int) dim.Expr {
	if groups < 1 || !x.Dim(1).Mod(dim.Const(groups)).Is(dim.Zero) {
		ir.Fail("the channels of %v do not make %v groups", x, groups)
	}
	return dim.Const(groups)
}

// normalizeGroups standardises x [N, C, …] as [N, groups, the rest].
func normalizeGroups(n *node, x *ir.Tensor, groups dim.Expr) *ir.Tensor {
	rest := dim.Product(x.Shape[2:])
	if groups != x.Dim(1) {
		rest = rest.Mul(x.Dim(1).Div(groups))
	}
	return x.Reshape(x.Dim(0), groups, rest).Normalize(2, abi.Normalize{Epsilon: n.Float("epsilon", 1e-5)})
}

// scaleChannels applies the scale and the bias that are the inputs 1 and 2.
func scaleChannels(n *node, x *ir.Tensor) *ir.Tensor {
	return x.Mul(statisticInput(n, 1, x, x.Shape[1:2])).Add(statisticInput(n, 2, x, x.Shape[1:2]))
}

// statisticInput returns an input, which must have the given shape, ready to
// broadcast against x from the channels on.
func statisticInput(n *node, i int, x *ir.Tensor, shape []dim.Expr) *ir.Tensor {
	v := n.In(i)
	if !slices.EqualFunc(v.Shape, shape, dim.Expr.Is) {
		ir.Fail("expected input %d to have the shape %v, got %v", i, shape, v)
	}
	ones := slices.Repeat([]dim.Expr{dim.One}, x.Rank()-1-v.Rank())
	return v.Cast(x.DType).Reshape(slices.Concat(v.Shape, ones)...)
}

func batchNormalization(n *node) []*ir.Tensor {
	x := working(n.In(0))
	if x.Rank() == 1 { // one channel
		x = x.Unsqueeze(1)
	}
	shape, axes := []dim.Expr{x.Dim(1)}, slices.Delete(ir.Axes(x.Rank()), 1, 2)
	if !n.Flag("spatial", true) {
		shape, axes = x.Shape[1:], axes[:1]
	}
	in := func(i int) *ir.Tensor { return statisticInput(n, i, x, shape) }
	scaleFor := func(variance *ir.Tensor) *ir.Tensor {
		return in(1).Div(variance.Plus(n.Float("epsilon", 1e-5)).Unary(abi.Sqrt))
	}
	like := func(v *ir.Tensor, i int) *ir.Tensor { return v.Reshape(n.In(i).Shape...).Cast(n.In(i).DType) }
	if !n.Flag("training_mode", n.Opset < 14 && (n.Wants(1) || n.Wants(2) || n.Wants(3) || n.Wants(4))) {
		// With constant statistics this folds to one multiply and one add.
		scale := scaleFor(in(4))
		return []*ir.Tensor{like(x.Mul(scale).Add(in(2).Sub(in(3).Mul(scale))), 0)}
	}
	mean, variance := moments(x, axes)
	momentum := n.Float("momentum", 0.9)
	running := func(i int, now *ir.Tensor) *ir.Tensor {
		return like(in(i).Times(momentum).Add(now.Times(1-momentum)), i)
	}
	y := x.Sub(mean).Mul(scaleFor(variance)).Add(in(2))
	return []*ir.Tensor{like(y, 0), running(3, mean), running(4, variance), like(mean, 3), like(variance, 4)}
}

func meanVarianceNormalization(n *node, x *ir.Tensor) *ir.Tensor {
	axes := n.IntList("axes", 0, 2, 3)
	if len(axes) == 0 {
		axes = ir.Axes(x.Rank())
	}
	mean, variance := moments(x, axes)
	return x.Sub(mean).Div(variance.Unary(abi.Sqrt).Plus(n.Float("epsilon", 1e-9)))
}

func lpNormalization(n *node, x *ir.Tensor) *ir.Tensor {
	measure := map[int]func(*ir.Tensor, []int) *ir.Tensor{1: normL1, 2: normL2}[n.Int("p", 2)]
	if measure == nil {
		ir.Fail("expected p to be 1 or 2, got %d", n.Int("p", 2))
	}
	norm := measure(x, []int{n.Int("axis", -1)})
	return x.Div(norm.Equal(x.Like(0)).Select(x.Like(1), norm))
}
