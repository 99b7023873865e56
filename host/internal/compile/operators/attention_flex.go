package operators

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("ai.onnx.preview::FlexAttention", flexAttention, "scale", "softmax_precision", "score_mod", "prob_mod")
}

func flexAttention(n *node) *ir.Tensor {
	a := attending{q: n.In(0), k: n.In(1), v: n.In(2), scale: n.Float("scale", 0)}
	scores := a.scores()[rawScores]
	return modified(n, "score_mod", scores.Cast(n.DType("softmax_precision", scores.DType)), func(n *node, scores *ir.Tensor) *ir.Tensor {
		return modified(n, "prob_mod", hidesAll(scores).Select(scores.Like(0), scores.Softmax(-1)), func(n *node, weights *ir.Tensor) *ir.Tensor {
			v := working(n.In(2))
			return multiplyHeads(weights.Cast(v.DType), v).Cast(n.In(0).DType)
		})
	})
}

// modified goes on with x, as changed by a graph attribute if the node has it.
func modified(n *node, body string, x *ir.Tensor, rest func(*node, *ir.Tensor) *ir.Tensor) *ir.Tensor {
	if !n.Has(body) {
		return rest(n, x)
	}
	n.Through(n.Body(body), x, rest)
	return nil
}
