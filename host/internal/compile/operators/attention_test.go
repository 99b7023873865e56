package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// With queries of zero all scores are equal, so a result is the mean of the values
// that its query can see.

func zeroed(dims ...int) *array {
	return f32(make([]float64, len(counting(dims...).floats()))...).shaped(dims...)
}

// oneHead returns tokens of one feature, as [1, 1, tokens, 1].
func oneHead(tokens ...float64) *array { return f32(tokens...).shaped(1, 1, len(tokens), 1) }

func TestAttention(t *testing.T) {
	q, k, v := zeroed(1, 1, 2, 1), zeroed(1, 1, 3, 1), oneHead(1, 3, 8)
	capped := 1 / (1 + math.Exp(-2*math.Tanh(5)))
	runCases(t, []opCase{
		{name: "scaled by the root of the depth", op: "Attention",
			in:   list{f32(2, 0, 0, 0).shaped(1, 1, 1, 4), f32(0, 0, 0, 0, math.Log(3), 0, 0, 0).shaped(1, 1, 2, 4), oneHead(4, 8)},
			want: list{oneHead(7)}},
		{name: "a row fully masked is zero", op: "Attention",
			in: list{q, k, v, vector(false, false, false, true, false, true).shaped(2, 3)}, want: list{oneHead(0, 4.5)}},
		{name: "a row of minus infinity is zero when spelled out", op: "Attention", attrs: attrs{"softcap": 2.0, "qk_matmul_output_mode": 3},
			in:   list{q, k, v, f32(-inf, -inf, -inf, 0, 0, -inf).shaped(2, 3)},
			want: list{oneHead(0, 2), nil, nil, f32(0, 0, 0, 0.5, 0.5, 0).shaped(1, 1, 2, 3)}},
		{name: "softcap", op: "Attention", attrs: attrs{"softcap": 2.0}, in: list{oneHead(1), oneHead(0, 10), oneHead(0, 1)}, want: list{oneHead(capped)}},
		{name: "a short mask hides the rest", op: "Attention", in: list{q, k, v, f32(0, 0)}, want: list{oneHead(2, 2)}},
		{name: "causal after a past", op: "Attention", attrs: attrs{"is_causal": 1},
			in: list{q, q, oneHead(3, 8), nil, oneHead(0), oneHead(1)}, want: list{oneHead(2, 4), k, v}},
		{name: "causal in a padded cache", op: "Attention", attrs: attrs{"is_causal": 1},
			in: list{q, k, v, nil, nil, nil, i64(1)}, want: list{oneHead(0, 1)}},
		{name: "window", op: "Attention", attrs: attrs{"left_window_size": 0, "right_window_size": 1}, in: list{q, k, v}, want: list{oneHead(2, 5.5)}},
		{name: "neighbouring heads share", op: "Attention", attrs: attrs{"q_num_heads": 4, "kv_num_heads": 2},
			in: list{zeroed(1, 1, 4), zeroed(1, 2, 2), f32(1, 10, 3, 30).shaped(1, 2, 2)}, want: list{f32(2, 2, 20, 20).shaped(1, 1, 4)}},
		{name: "no keys", op: "Attention", in: list{q, oneHead(), oneHead()}, want: list{q}},
		{name: "half a past", op: "Attention", in: list{q, k, v, nil, k}, err: "must be given together"},
	})
}

func TestRotaryEmbedding(t *testing.T) {
	// Position 1 is a quarter turn.
	cos, sin, x := f32(1, 1, 0, 0).shaped(2, 2), f32(0, 0, 1, 1).shaped(2, 2), f32(1, 2, 3, 4, 5, 6).shaped(1, 1, 6)
	runCases(t, []opCase{
		{name: "halves", op: "RotaryEmbedding", attrs: attrs{"num_heads": 1, "rotary_embedding_dim": 4},
			in: list{x, cos, sin, i64(1).shaped(1, 1)}, want: list{f32(-3, -4, 1, 2, 5, 6).shaped(1, 1, 6)}},
		{name: "interleaved", op: "RotaryEmbedding", attrs: attrs{"num_heads": 1, "rotary_embedding_dim": 4, "interleaved": 1},
			in: list{x, cos, sin, i64(1).shaped(1, 1)}, want: list{f32(-2, 1, -4, 3, 5, 6).shaped(1, 1, 6)}},
		{name: "from a first position", op: "RotaryEmbedding", domain: "com.microsoft",
			in: list{counting(1, 2, 4), i64(0), cos, sin}, want: list{f32(0, 1, 2, 3, -6, -7, 4, 5).shaped(1, 2, 4)}},
		{name: "past the table", op: "RotaryEmbedding", in: list{counting(1, 1, 1, 4), cos, sin, i64(2).shaped(1, 1)}, err: "out of range"},
	})
}

func TestTensorScatter(t *testing.T) {
	cache, update := counting(2, 3, 1), f32(10, 11, 12, 13).shaped(2, 2, 1)
	runCases(t, []opCase{
		{op: "TensorScatter", in: list{cache, update, i64(1, 0)}, want: list{f32(0, 10, 11, 12, 13, 5).shaped(2, 3, 1)}},
		{name: "circular", op: "TensorScatter", attrs: attrs{"mode": "circular"},
			in: list{cache, update, i64(2, 4)}, want: list{f32(11, 1, 10, 3, 12, 13).shaped(2, 3, 1)}},
		{name: "past the end", op: "TensorScatter", in: list{cache, update, i64(2, 0)}, err: "out of range"},
		{name: "negative", op: "TensorScatter", in: list{cache, update, i64(-1, 0)}, err: "out of range"},
	})
}

func TestFlexAttention(t *testing.T) {
	body := func(op string) *onnx.Graph {
		return &onnx.Graph{Inputs: []onnx.ValueInfo{{Name: "a"}}, Nodes: []*onnx.Node{nodeOf(op, "a a", "b", nil)}, Outputs: []onnx.ValueInfo{{Name: "b"}}}
	}
	in := list{oneHead(1), oneHead(0, math.Log(3)), oneHead(100, 200)}
	runCases(t, []opCase{
		{op: "FlexAttention", domain: "ai.onnx.preview", in: in, want: list{oneHead(175)}},
		// Doubled scores give the weights 0.1 and 0.9, which are then squared.
		{name: "both bodies", op: "FlexAttention", domain: "ai.onnx.preview", attrs: attrs{"score_mod": body("Add"), "prob_mod": body("Mul")},
			in: in, want: list{oneHead(163)}},
	})
}

func TestLayersWithState(t *testing.T) {
	tokens := func(x ...float64) *array { return f32(x...).shaped(1, len(x), 1) }
	heads := func(rule string) attrs { return attrs{"q_num_heads": 1, "kv_num_heads": 1, "update_rule": rule} }
	half := math.Log(0.5)
	runCases(t, []opCase{
		{name: "linear", op: "LinearAttention", attrs: heads("linear"),
			in: list{tokens(1, 2), tokens(2, 3), tokens(1, 4)}, want: list{tokens(2, 28), oneHead(14)}},
		// 8 decays to 4 and moves half way to 6; 5 decays to 2.5 and is replaced by 1.
		{name: "gated delta", op: "LinearAttention", attrs: heads("gated_delta"),
			in:   list{tokens(1, 2), tokens(1, 1), tokens(6, 1), oneHead(8), tokens(half, half), tokens(0.5, 1)},
			want: list{tokens(5, 2), oneHead(1)}},
		{name: "no decay", op: "LinearAttention", attrs: heads("gated"), in: list{tokens(1), tokens(1), tokens(1)}, err: "update_rule gated"},
		{op: "CausalConvWithState", in: list{f32(3).shaped(1, 1, 1), f32(100, 10, 1).shaped(1, 1, 3), f32(0.5), f32(1, 2).shaped(1, 1, 2)},
			want: list{f32(123.5).shaped(1, 1, 1), f32(2, 3).shaped(1, 1, 2)}},
		{name: "no past, float16", op: "CausalConvWithState",
			in:   list{f32(1, 2).shaped(1, 1, 2).as(tensor.Float16), f32(10, 1).shaped(1, 1, 2).as(tensor.Float16)},
			want: list{f32(1, 12).shaped(1, 1, 2).as(tensor.Float16)}},
	})
}
