package operators

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// The layers of language models that keep a state of fixed size in place of a cache.

func init() {
	define("LinearAttention", linearAttention, "q_num_heads", "kv_num_heads", "v_num_heads", "scale", "update_rule", "chunk_size")
	define("CausalConvWithState", causalConvWithState, "activation", "dilation")
}

func linearAttention(n *node) []*ir.Tensor {
	rule, groups := n.Choice("update_rule", "gated_delta", "linear", "gated", "delta"), n.Int("kv_num_heads", 0)
	gated, delta := strings.HasPrefix(rule, "gated"), strings.HasSuffix(rule, "delta")
	if n.Given(4) != gated || n.Given(5) != delta {
		ir.Fail("the update_rule %s takes a decay only if it is gated, and a beta only if it is delta, and then needs them", rule)
	}
	heads := func(i, count int) *ir.Tensor { return splitHeads(n.In(i).Cast(abi.Float32), count) }
	a := attending{q: heads(0, n.Int("q_num_heads", 0)), k: heads(1, groups), scale: n.Float("scale", 0)}
	if values := n.Int("v_num_heads", 0); values != 0 {
		if values < 0 || values%groups != 0 || a.q.Dim(1) != a.k.Dim(1) {
			ir.Fail("%d heads of values cannot share %v of queries and %d of keys", values, a.q.Dim(1), groups)
		}
		shared := n.Iota(dim.Const(values)).Div(n.Ints(values / groups))
		a.q, a.k, groups = a.q.Gather(1, shared), a.k.Gather(1, shared), values
	}
	a.v = heads(2, groups)
	series := []*ir.Tensor{a.q.Times(a.factor()), a.k, a.v}
	if gated {
		series = append(series, heads(4, groups).Unary(abi.Exp))
	}
	if delta {
		series = append(series, heads(5, n.In(5).Dim(-1).Static()))
	}
	for i, x := range series {
		if !x.Dim(2).Is(a.q.Dim(2)) {
			ir.Fail("it has %v queries, and another input of %v tokens", a.q.Dim(2), x.Dim(2))
		}
		series[i] = x.MoveAxis(2, 0).Unsqueeze(3) // each token is a matrix of one row
	}
	initial := n.In(0).Like(0)
	if n.Given(3) {
		initial = n.In(3)
	}
	// The states, if they are wanted, follow each token's result as more rows.
	rows, traced := a.q.Dim(1), n.Wants(2)
	if traced {
		rows = rows.Add(a.k.Dim(1).Mul(a.k.Dim(3)))
	}
	results := runTogether(n, recurrence{
		series: series,
		state:  []*ir.Tensor{initial.Cast(abi.Float32).Expand(a.k.Dim(0), a.k.Dim(1), a.k.Dim(3), a.v.Dim(3))},
		yields: []dim.Expr{a.q.Dim(0), rows, a.v.Dim(3)},
		step:   linearAttentionStep(gated, delta, traced),
	})[0]
	tokens, last := results[0].MoveAxis(0, 1), results[1].Cast(initial.DType)
	y := mergeFrom(tokens.Range(2, dim.Zero, a.q.Dim(1)), 2).Cast(n.In(0).DType)
	if !traced {
		return []*ir.Tensor{y, last}
	}
	states := tokens.Range(2, a.q.Dim(1), rows).Reshape(slices.Concat(tokens.Shape[:2], last.Shape[1:])...)
	return []*ir.Tensor{y, last, states.Cast(initial.DType)}
}

func linearAttentionStep(gated, delta, traced bool) stepFunc {
	return func(now, state, _ []*ir.Tensor) (*ir.Tensor, []*ir.Tensor) {
		q, k, v, memory := now[0], now[1], now[2], state[0]
		if gated {
			memory = memory.Mul(now[3].MoveAxis(2, 3).Expand(memory.Shape...))
		}
		if delta {
			v = v.Sub(k.MatMul(memory)).Mul(now[len(now)-1].Expand(v.Shape...))
		}
		memory = k.MoveAxis(2, 3).Mul(v).Add(memory)
		y := multiplyHeads(q, memory).Squeeze(2)
		if traced {
			y = y.Graph.Concat(1, y, memory.Reshape(y.Dim(0), memory.Dim(1).Mul(memory.Dim(2)), y.Dim(2)))
		}
		return y, []*ir.Tensor{memory}
	}
}

func causalConvWithState(n *node) []*ir.Tensor {
	x, weights := n.In(0), n.In(1)
	if x.Rank() != 3 || weights.Rank() != 3 {
		ir.Fail("expected an input and weights of rank 3, got %v and %v", x, weights)
	}
	w := ir.Window{Kernel: []int{weights.Dim(2).Static()}, Strides: []int{1}, Dilations: []int{n.Int("dilation", 1)}, Pads: dim.Consts(0, 0)}
	w.Check(1)
	history, past := weights.Dim(2).Plus(-1).Times(w.Dilations[0]), x.Like(0)
	if n.Given(3) {
		past = n.In(3)
	}
	joined := n.Concat(1, channelsLast(past.Expand(ir.With(x.Shape, 2, history)...)), channelsLast(x))
	present := channelsFirst(joined.Slice(1, x.Dim(2), history, 1))
	if x.Dim(2).Is(dim.Zero) {
		return []*ir.Tensor{x, present}
	}
	y := working(joined).Conv(working(weights), w, x.Dim(1).Static())
	if n.Given(2) {
		y = y.Add(working(n.In(2)))
	}
	if n.Choice("activation", "none", "silu", "swish") != "none" {
		y = y.Unary(abi.Silu)
	}
	return []*ir.Tensor{channelsFirst(y.Cast(x.DType)), present}
}
