package operators

import (
	"math"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
)

// This file is what the operators of scikit-learn and gradient boosting share.

const ml = "ai.onnx.ml::"

// mlFeatures returns a node's first input as a matrix with a row for each example.
func mlFeatures(n *node) *ir.Tensor {
	x := n.In(0)
	if x.Rank() == 1 {
		return x.Unsqueeze(0)
	}
	if x.Rank() != 2 {
		ir.Fail("expected features of rank 1 or 2, got %v", x)
	}
	return x
}

// mlFloats returns an attribute of floats as a Float32 constant of rank 1.
func mlFloats(n *node, name string, fallback ...float32) *ir.Tensor {
	floats := lower.Attribute(n, name, fallback)
	return n.Constant(ir.ConstantOf(abi.Float32, []int{len(floats)}, abi.Bytes(floats)))
}

// mlList returns, as a constant of rank 1, the first of these attributes that has any
// elements. Exporters write the ones that they do not use as empty lists.
func mlList(n *node, names ...string) *ir.Tensor {
	for _, name := range names {
		var list *ir.Tensor
		switch {
		case strings.HasSuffix(name, "tensor"):
			list = n.Tensor(name)
		case strings.Contains(name, "string"):
			list = n.Constant(ir.NewStrings(n.TextList(name), len(n.TextList(name))))
		case strings.Contains(name, "float"):
			list = mlFloats(n, name)
		default:
			list = n.Ints(n.IntList(name)...)
		}
		if list != nil && list.Len() != dim.Zero {
			return list.Reshape(list.Len())
		}
	}
	ir.Fail("it has none of the attributes %q", names)
	return nil
}

// mlRows returns an attribute of floats as a matrix of so many rows.
func mlRows(n *node, name string, rows int) *ir.Tensor {
	flat := mlFloats(n, name)
	if rows < 1 || flat.Len().Static()%rows != 0 {
		ir.Fail("the %v numbers of %s do not make %d rows", flat.Len(), name, rows)
	}
	return flat.Reshape(dim.Const(rows), flat.Len().Div(dim.Const(rows)))
}

// postTransforms are in the order of TreeEnsemble's numbers for them.
var postTransforms = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}

func postTransform(n *node, scores *ir.Tensor) *ir.Tensor {
	return transformScores(n.Choice("post_transform", postTransforms...), scores)
}

func transformScores(transform string, x *ir.Tensor) *ir.Tensor {
	switch transform {
	case "SOFTMAX":
		return x.Softmax(-1)
	case "LOGISTIC":
		return x.Unary(abi.Sigmoid)
	case "SOFTMAX_ZERO": // a score of 0 stays 0
		zero := x.Unary(abi.Abs).Less(x.Like(1e-7))
		return zero.Select(x.Like(0), zero.Select(x.Like(math.Inf(-1)), x).Softmax(-1))
	case "PROBIT": // by Winitzki's approximation of the inverse of erf, as ONNX's reference has it
		const a = 0.147
		u := x.Times(2).Plus(-1)
		logarithm := u.Times(-1).Plus(1).Mul(u.Plus(1)).Unary(abi.Log)
		v := logarithm.Times(0.5).Plus(2 / (math.Pi * a))
		return v.Mul(v).Sub(logarithm.Times(1 / a)).Unary(abi.Sqrt).Sub(v).Unary(abi.Sqrt).Mul(u.Unary(abi.Sign)).Times(math.Sqrt2)
	}
	return x
}

// bothClasses turns one score for the second of two classes into a score for each.
// The first class gets 1 − score if that is a probability, and −score if it is a margin.
func bothClasses(score *ir.Tensor, isProbability bool) *ir.Tensor {
	first := score.Unary(abi.Neg)
	if isProbability {
		first = first.Plus(1)
	}
	return score.Graph.Concat(1, first, score)
}

// takesProbabilities reports whether a node's post_transform makes sense of scores that
// are already probabilities. The other transforms take margins.
func takesProbabilities(n *node) bool {
	transform := n.Text("post_transform", "NONE")
	return transform == "NONE" || transform == "PROBIT"
}

// bestLabel returns, for each row, the label of the first of its greatest scores.
func bestLabel(labels, scores *ir.Tensor) *ir.Tensor {
	g, classes := scores.Graph, scores.Dim(1)
	if !labels.Len().Is(classes) {
		ir.Fail("it has %v labels for %v scores", labels.Len(), classes)
	}
	beaten := scores.Less(scores.Reduce(abi.Max, 1))
	return labels.Gather(0, beaten.Select(g.Literal(classes), g.Iota(classes)).Reduce(abi.Min, 1).Squeeze(1))
}
