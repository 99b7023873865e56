package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	projected := []string{"num_heads", "scale", "unidirectional", "mask_filter_value", "qkv_hidden_sizes", "past_present_share_buffer",
		"do_rotary", "rotary_embedding_dim"}
	define("com.microsoft::Attention", func(n *node) []*ir.Tensor {
		return projectedAttention(n, n.In(0).MatMul(n.In(1)), n.Optional(3), n.Optional(4), n.Optional(5))
	}, projected...)
	define("com.microsoft::QAttention", func(n *node) []*ir.Tensor {
		x := scaledMatMul(quantizedInput(n, 0, 3, 6), quantizedInput(n, 1, 4, 7)).Cast(n.In(2).DType)
		return projectedAttention(n, x, n.Optional(5), n.Optional(8), nil)
	}, projected...)
	define("com.microsoft::MultiHeadAttention", multiHeadAttention, "num_heads", "scale", "unidirectional", "mask_filter_value")
	// The epsilons count only with the inputs that normalise heads, which are refused.
	define("com.microsoft::GroupQueryAttention", groupQueryAttention, "num_heads", "kv_num_heads", "scale", "softcap",
		"causal", "local_window_size", "do_rotary", "rotary_interleaved", "smooth_softmax", "qk_output",
		"k_quant_type", "v_quant_type", "kv_cache_bit_width", "sliding_window_cache", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon")
}

// projectedAttention takes queries, keys and values side by side in x, before their bias.
func projectedAttention(n *node, x, padding, cache, bias *ir.Tensor) []*ir.Tensor {
	refuseUnlessZero(n, "do_rotary", "past_present_share_buffer")
	x = plusOptional(x, n.Optional(2))
	third := x.Dim(-1).Static() / 3
	widths := dim.Consts(n.IntList("qkv_hidden_sizes", third, third, third)...)
	if len(widths) != 3 {
		ir.Fail("expected 3 qkv_hidden_sizes, got %v", widths)
	}
	parts, heads := splitInto(x, -1, widths), n.Int("num_heads", 0)
	a := attending{q: splitHeads(parts[0], heads), k: splitHeads(parts[1], heads), v: splitHeads(parts[2], heads)}
	if cache == nil && !n.Wants(1) {
		return []*ir.Tensor{a.microsoftResult(n, dim.Zero, padding, bias)}
	}
	past, present := dim.Zero, n.Concat(0, a.k.Unsqueeze(0), a.v.Unsqueeze(0))
	if cache != nil {
		past, present = cache.Dim(3), n.Concat(3, cache, present)
	}
	// Reading keys and values from the output saves a second copy of the cache.
	a.k, a.v = itemOf(present, 0, 0), itemOf(present, 0, 1)
	return []*ir.Tensor{a.microsoftResult(n, past, padding, bias), present}
}

func multiHeadAttention(n *node) []*ir.Tensor {
	if n.Given(8) || n.Given(9) {
		ir.Unsupported("it has past_sequence_length or cache_indirection, for a cache that is changed in place")
	}
	heads := n.Int("num_heads", 0)
	var qkv []*ir.Tensor
	for i := 0; len(qkv) < 3; i++ {
		switch x := n.In(i); x.Rank() {
		case 5: // several in one: [batch, tokens, heads, 2 or 3, depth]
			for part := range x.Dim(3).Static() {
				qkv = append(qkv, itemOf(x, 3, part).Transpose(0, 2, 1, 3))
			}
		case 4:
			qkv = append(qkv, x)
		default:
			qkv = append(qkv, splitHeads(x, heads))
		}
	}
	if n.Given(3) {
		width := func(i int) dim.Expr { return qkv[i].Dim(3).Times(heads) }
		for i, bias := range splitInto(n.In(3), 0, []dim.Expr{width(0), width(1), width(2)}) {
			// Keys and values that come already split are a cache, and have their bias.
			if !n.Given(i) || n.In(i).Rank() != 4 {
				qkv[i] = splitHeads(joinHeads(qkv[i]).Add(bias), heads)
			}
		}
	}
	a := attending{q: qkv[0], k: qkv[1], v: qkv[2]}
	y := a.microsoftResult(n, a.remember(n.Optional(6), n.Optional(7)), n.Optional(4), n.Optional(5))
	if !n.Wants(3) {
		return []*ir.Tensor{y, a.k, a.v}
	}
	return []*ir.Tensor{y, a.k, a.v, a.scores()[maskedScores].Cast(y.DType)}
}

// microsoftResult applies what Attention and MultiHeadAttention share.
func (a *attending) microsoftResult(n *node, past dim.Expr, padding, bias *ir.Tensor) *ir.Tensor {
	a.scale, a.bias = n.Float("scale", 0), bias
	if padding != nil {
		a.addBias(a.unpadded(padding).Select(a.q.Like(0), a.q.Like(n.Float("mask_filter_value", -10000))))
	}
	switch count := a.q.Dim(2); {
	case !n.Flag("unidirectional", false):
	case a.k.Dim(2).Is(past.Add(count)):
		a.showWindow(n.Literal(past), -1, 0)
	case dim.One.Less(count): // a lone query sees every key
		fresh := a.k.Dim(2).Sub(past)
		refusalOf(count, fresh)("it is unidirectional, with %v queries and %v new keys", count, fresh)
	}
	return joinHeads(a.result())
}

// refusalOf returns how to refuse two sizes that do not go together. Only fixed ones
// make a model unsupported: at load the others are guesses.
func refusalOf(a, b dim.Expr) func(format string, args ...any) {
	_, aFixed := a.Constant()
	if _, bFixed := b.Constant(); aFixed && bFixed {
		return ir.Unsupported
	}
	return ir.Fail
}

// unpadded reads a mask that is a flag for each key, or where each sequence ends
// and then perhaps where each starts.
func (a *attending) unpadded(mask *ir.Tensor) *ir.Tensor {
	batch := a.q.Dim(0)
	switch {
	case mask.Rank() == 2:
		return mask.Like(0).Less(mask).Unsqueeze(1).Unsqueeze(1)
	case mask.Rank() == 3:
		return mask.Like(0).Less(mask).Unsqueeze(1)
	case mask.Rank() == 1 && mask.Len().Is(batch):
		return a.keyPositions().Less(perSequence(mask))
	case mask.Rank() != 1:
		ir.Unsupported("the mask %v", mask)
	case !mask.Len().Is(batch.Times(2)):
		refusalOf(mask.Len(), batch)("the mask %v for a batch of %v", mask, batch)
	}
	bounds := splitInto(mask, 0, []dim.Expr{batch, batch})
	return a.unpadded(bounds[0]).Binary(abi.And, perSequence(bounds[1]).Compare(abi.LessEqual, a.keyPositions()))
}

func groupQueryAttention(n *node) []*ir.Tensor {
	for i := 12; i < n.NumInputs(); i++ {
		if n.Given(i) {
			ir.Unsupported("it has input %d, for a quantised cache, normalised heads or padded queries", i)
		}
	}
	refuseUnlessZero(n, "qk_output", "kv_cache_bit_width", "sliding_window_cache")
	n.Choice("k_quant_type", "NONE")
	n.Choice("v_quant_type", "NONE")
	a := groupedHeads(n)
	a.scale, a.softcap = n.Float("scale", 0), n.Float("softcap", 0)
	count, cached := a.q.Dim(2), dim.Zero
	if n.Given(3) {
		cached = n.In(3).Dim(2)
	}
	capacity := n.Expr(6).Max(cached)
	if capacity.Less(count) {
		ir.Fail("total_sequence_length is %v, and there are %v new tokens", n.Expr(6), count)
	}
	// Each sequence has its own length, and its new tokens go right after its old ones.
	lengths := n.In(5).AsIndices().Reshape(a.q.Dim(0), dim.One).Plus(1)
	// A padded prompt is shorter than its tokens, and starts at 0. A negative length stays, to be refused.
	starts := lengths.Sub(n.Literal(count)).Max(lengths.Min(lengths.Like(0)))
	starts = checkedBelow(starts, cached.Min(capacity.Sub(count)).Plus(1))
	if n.Flag("do_rotary", false) {
		positions := n.Iota(count).Add(starts)
		if n.Given(9) {
			// Of a prompt's positions only the first counts.
			positions = n.In(9).AsIndices()
			if n.Expr(6).Is(count) {
				positions = n.Iota(count).Add(itemOf(itemOf(positions, 0, 0), 0, 0)).Unsqueeze(0)
			}
		}
		r := rotation{n.In(7), n.In(8), n.Flag("rotary_interleaved", false)}.at(positions)
		a.q, a.k = r.apply(a.q, r.cos.Dim(-1).Times(2)), r.apply(a.k, r.cos.Dim(-1).Times(2))
	}
	a.k, a.v = appendToCache(n.Optional(3), a.k, starts, capacity), appendToCache(n.Optional(4), a.v, starts, capacity)

	a.showOnly(a.keyPositions().Less(perSequence(lengths)))
	switch window, causal := n.Int("local_window_size", -1), n.Flag("causal", true); {
	case !causal && window != -1:
		ir.Fail("local_window_size is %d, and must be -1 when causal is 0", window)
	case window == 0: // the window counts the query's own key, so this one is empty
		a.showOnly(n.Scalar(abi.Bool, 0))
	case causal:
		a.showWindow(starts, window-1, 0)
	}
	if n.Given(10) {
		a.addShortMask(n.In(10))
	}
	if n.Given(11) {
		a.sink = n.In(11).Unsqueeze(1).Unsqueeze(1)
	} else if n.Int("smooth_softmax", 0) == 1 {
		a.sink = a.q.Like(0)
	}
	return []*ir.Tensor{joinHeads(a.result()), a.k, a.v}
}

// groupedHeads reads queries, keys and values that are three inputs or one.
func groupedHeads(n *node) attending {
	heads, groups := n.Int("num_heads", 0), n.Int("kv_num_heads", 0)
	if n.Given(1) {
		return attending{q: splitHeads(n.In(0), heads), k: splitHeads(n.In(1), groups), v: splitHeads(n.In(2), groups)}
	}
	parts := splitInto(splitHeads(n.In(0), heads+2*groups), 1, dim.Consts(heads, groups, groups))
	return attending{q: parts[0], k: parts[1], v: parts[2]}
}

// appendToCache returns a cache of the given capacity in which each sequence has
// as many old tokens as starts [batch, 1] says, then the new ones, then zeros.
func appendToCache(old, fresh, starts *ir.Tensor, capacity dim.Expr) *ir.Tensor {
	if old == nil {
		old = fresh.Like(0).Expand(ir.With(fresh.Shape, 2, dim.Zero)...)
	}
	return old.Append(fresh, starts, capacity)
}
