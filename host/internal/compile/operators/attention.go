package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	// A softmax is never less precise than float32, whatever softmax_precision allows.
	define("Attention", attention, "is_causal", "q_num_heads", "kv_num_heads", "scale", "softcap",
		"softmax_precision", "qk_matmul_output_mode", "left_window_size", "right_window_size")
}

func attention(n *node) []*ir.Tensor {
	heads := func(i int, count string) *ir.Tensor {
		if n.In(i).Rank() == 4 {
			return n.In(i)
		}
		n.Require(count)
		return splitHeads(n.In(i), n.Int(count, 0))
	}
	a := attending{
		q: heads(0, "q_num_heads"), k: heads(1, "kv_num_heads"), v: heads(2, "kv_num_heads"),
		scale: n.Float("scale", 0), softcap: n.Float("softcap", 0),
	}
	first := n.Literal(a.remember(n.Optional(4), n.Optional(5)))
	if n.Given(3) {
		a.addShortMask(n.In(3))
	}
	if n.Given(6) {
		if n.Given(4) {
			ir.Fail("it has both past keys and nonpad_kv_seqlen")
		}
		a.showOnly(a.keyPositions().Less(perSequence(n.In(6))))
		first = n.In(6).AsIndices().Sub(n.Literal(a.q.Dim(2)))
	}
	right := n.Int("right_window_size", -1)
	if n.Flag("is_causal", false) {
		right = 0
	}
	a.showWindow(first, n.Int("left_window_size", -1), right)

	results := []*ir.Tensor{a.result(), a.k, a.v}
	if n.In(0).Rank() == 3 {
		results[0] = joinHeads(results[0])
	}
	if n.Wants(3) {
		step := n.Int("qk_matmul_output_mode", rawScores)
		if step < rawScores || step > attentionWeights {
			ir.Unsupported("qk_matmul_output_mode is %d", step)
		}
		results = append(results, a.scores()[step].Cast(a.q.DType))
	}
	return results
}

// addShortMask applies a mask of bools or of biases, and hides the keys past its end.
func (a *attending) addShortMask(mask *ir.Tensor) {
	apply, hidden := a.showOnly, 0.0
	if mask.DType != abi.Bool {
		apply, hidden, mask = a.addBias, math.Inf(-1), mask.Cast(a.q.DType)
	}
	if mask.Rank() == 0 {
		mask = mask.Expand(a.k.Dim(2))
	}
	if mask.Dim(-1).Less(a.k.Dim(2)) {
		mask = padAxis(mask, -1, dim.Zero, a.k.Dim(2).Sub(mask.Dim(-1)), mask.Like(hidden))
	}
	apply(mask)
}
