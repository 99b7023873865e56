package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("NegativeLogLikelihoodLoss", formula(likelihoodLoss), "ignore_index", "reduction")
	define("SoftmaxCrossEntropyLoss", crossEntropyLoss, "ignore_index", "reduction")
}

func crossEntropyLoss(n *node) []*ir.Tensor {
	logs := logSoftmax(working(n.In(0)), 1)
	return []*ir.Tensor{likelihoodLoss(n, logs).Cast(n.In(0).DType), logs.Cast(n.In(0).DType)}
}

// likelihoodLoss takes the logarithms [N, C, …] of each class's probability.
func likelihoodLoss(n *node, logs *ir.Tensor) *ir.Tensor {
	classes, target := logs.Dim(1), n.In(1).AsIndices()
	if shape := slices.Delete(slices.Clone(logs.Shape), 1, 2); !slices.EqualFunc(target.Shape, shape, dim.Expr.Is) {
		ir.Fail("expected targets of shape %v, got %v", shape, target)
	}
	ignored := n.Scalar(abi.Bool, 0).Expand(target.Shape...)
	if n.Has("ignore_index") {
		ignored = target.Equal(n.Ints(n.Int("ignore_index", 0)))
	}
	unlessIgnored := func(v *ir.Tensor) *ir.Tensor { return ignored.Select(v.Like(0), v) }
	target = unlessIgnored(target)
	mustLieBelow(n, "a class", target, classes)
	weight := logs.Like(1)
	if n.Given(2) {
		if !n.In(2).Len().Is(classes) {
			ir.Fail("expected a weight for each of %v classes, got %v", classes, n.In(2))
		}
		weight = n.In(2).Cast(logs.DType).Reshape(classes).Gather(0, target)
	}
	loss := unlessIgnored(logs.GatherElements(1, target.Unsqueeze(1)).Squeeze(1).Unary(abi.Neg).Mul(weight))
	total := func(v *ir.Tensor) *ir.Tensor { return sumAlong(v, ir.Axes(v.Rank())).Reshape() }
	switch n.Choice("reduction", "mean", "sum", "none") {
	case "mean":
		return total(loss).Div(total(unlessIgnored(weight)))
	case "sum":
		return total(loss)
	}
	return loss
}
