package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func runMicrosoftCases(t *testing.T, cases []opCase) {
	t.Helper()
	for i := range cases {
		cases[i].domain = "com.microsoft"
	}
	runCases(t, cases)
}

// At load the queries of this model are guessed to be 128, and its keys 2.
func TestGuessedSizesRefuseNoModel(t *testing.T) {
	attend := nodeOf("MultiHeadAttention", "x0 keys keys", "y0", attrs{"num_heads": 1, "unidirectional": 1})
	attend.Domain = "com.microsoft"
	runCases(t, []opCase{{
		name: "keys that come time first", domain: "com.microsoft",
		nodes: []*onnx.Node{nodeOf("Transpose", "x1", "keys", attrs{"perm": []int{1, 0, 2}}), attend},
		in:    list{zeroed(1, 2, 1), f32(1, 3).shaped(2, 1, 1)}, want: list{f32(1, 2).shaped(1, 2, 1)},
	}})
}

func TestMicrosoftAttention(t *testing.T) {
	tokens := func(x ...float64) *array { return f32(x...).shaped(1, len(x), 1) }
	one, causal := attrs{"num_heads": 1}, attrs{"num_heads": 1, "unidirectional": 1}
	grouped := attrs{"num_heads": 2, "kv_num_heads": 1}
	x, onlyValues := tokens(1, 3, 8), f32(0, 0, 1).shaped(1, 3)
	runMicrosoftCases(t, []opCase{
		{name: "ends and starts", op: "Attention", attrs: one,
			in: list{x, onlyValues, f32(0, 0, 10), vector[int32](3, 1)}, want: list{tokens(15.5, 15.5, 15.5)}},
		{name: "past", op: "Attention", attrs: causal,
			in:   list{tokens(3, 8), onlyValues, f32(0, 0, 0), nil, f32(0, 1).shaped(2, 1, 1, 1, 1)},
			want: list{tokens(2, 4), f32(0, 0, 0, 1, 3, 8).shaped(2, 1, 1, 3, 1)}},
		{name: "rotary", op: "Attention", attrs: attrs{"num_heads": 1, "do_rotary": 1}, in: list{x, onlyValues}, err: "do_rotary"},
		{op: "QAttention", attrs: one,
			in:   list{uCodes(3, 5, 10).shaped(1, 3, 1), uCodes(1, 1, 3).shaped(1, 3), f32(0, 0, 10), scaleOf(1), scaleOf(0.5), vector[int32](2), uZero(2), uZero(1)},
			want: list{tokens(12, 12, 12)}},
		{name: "a new key is turned by its position", op: "GroupQueryAttention", attrs: attrs{"num_heads": 1, "kv_num_heads": 1, "do_rotary": 1},
			in: list{zeroed(1, 1, 2), f32(3, 4).shaped(1, 1, 2), f32(2, 4).shaped(1, 1, 2), counting(1, 1, 1, 2), zeroed(1, 1, 1, 2),
				vector[int32](1), vector[int32](2), f32(1, 0).shaped(2, 1), f32(0, 1).shaped(2, 1)},
			want: list{f32(1, 2).shaped(1, 1, 2), f32(0, 1, -4, 3).shaped(1, 1, 2, 2)}},
		{name: "bias and padding", op: "MultiHeadAttention", attrs: one,
			in: list{tokens(0), zeroed(1, 3, 1), x, f32(0, 0, 10), vector[int32](1, 0, 1).shaped(1, 3)}, want: list{tokens(14.5)}},
		{name: "a cache has its bias already", op: "MultiHeadAttention", attrs: one,
			in: list{tokens(0), zeroed(1, 1, 3, 1), oneHead(1, 3, 8), f32(0, 0, 10)}, want: list{tokens(4)}},
		{name: "sequences of two lengths", op: "GroupQueryAttention", attrs: grouped,
			in: list{zeroed(2, 1, 2), zeroed(2, 1, 1), f32(8, 7).shaped(2, 1, 1), zeroed(2, 1, 2, 1), f32(1, 3, 5, 99).shaped(2, 1, 2, 1),
				vector[int32](2, 1), vector[int32](3)},
			want: list{f32(4, 4, 6, 6).shaped(2, 1, 2), nil, f32(1, 3, 8, 5, 7, 0).shaped(2, 1, 3, 1)}},
		{name: "a packed prompt, a window and a sink", op: "GroupQueryAttention",
			attrs: attrs{"num_heads": 1, "kv_num_heads": 1, "local_window_size": 2, "smooth_softmax": 1},
			in:    list{f32(0, 0, 2, 0, 0, 4, 0, 0, 8).shaped(1, 3, 3), nil, nil, nil, nil, vector[int32](2), vector[int32](3)},
			want:  list{tokens(1, 2, 4)}},
		{name: "longer than its cache", op: "GroupQueryAttention", attrs: grouped,
			in: list{zeroed(1, 1, 2), tokens(0), tokens(0), oneHead(0), oneHead(0), vector[int32](2), vector[int32](3)}, err: "out of range"},
		{name: "a negative length", op: "GroupQueryAttention", attrs: grouped,
			in: list{zeroed(1, 1, 2), tokens(0), tokens(0), oneHead(0), oneHead(0), vector[int32](-5), vector[int32](2)}, err: "out of range"},
		{name: "a total below the new tokens", op: "GroupQueryAttention", attrs: grouped,
			in: list{zeroed(1, 1, 2), tokens(0), tokens(0), nil, nil, vector[int32](0), vector[int32](0)}, err: "total_sequence_length is 0"},
	})
}

func TestMicrosoftQuantizedLayers(t *testing.T) {
	bnb4 := func(kind int) attrs { return attrs{"K": 3, "N": 1, "block_size": 2, "quant_type": kind} }
	// Only the candidate has weights, so the other gates are ½.
	candidate, scale, zero := vector[int8](0, 0, 0, 4).shaped(1, 1, 4), f32(0.25), vector[int8](0)
	runMicrosoftCases(t, []opCase{
		{name: "FP4", op: "MatMulBnb4", attrs: bnb4(0), in: list{f32(1, 10, 100), uCodes(0x35, 0xf0), f32(2, 8)}, want: list{f32(2 + 10 - 200)}},
		{name: "NF4", op: "MatMulBnb4", attrs: bnb4(1), in: list{f32(1, 10, 100), uCodes(0x07, 0xf0), f32(2, 8)}, want: list{f32(-2 + 800)}},
		{name: "too few codes", op: "MatMulBnb4", attrs: bnb4(1), in: list{f32(1, 10, 100), uCodes(0x07), f32(2, 8)}, err: "MatMulBnb4"},
		{op: "QEmbedLayerNormalization",
			in: list{vector[int32](1).shaped(1, 1), nil, uCodes(0, 0, 4, 1).shaped(2, 2), uCodes(0, 2).shaped(1, 2), nil, uCodes(3, 5), uCodes(1, 2), nil,
				scaleOf(1), scaleOf(2), nil, scaleOf(0.5), scaleOf(10), uZero(1), uZero(0), nil, uZero(1), uZero(1)},
			want: list{f32(-1, 12).shaped(1, 1, 2)}},
		{op: "DynamicQuantizeLSTM", attrs: attrs{"hidden_size": 1},
			in:   list{oneRow(2), candidate, candidate, nil, nil, oneRow(-1.5), nil, nil, scale, zero, scale, zero},
			want: list{oneHead(math.Tanh(math.Tanh(0.5)/2) / 2)}},
	})
}

func TestMicrosoftNormalization(t *testing.T) {
	row := func(x ...float64) *array { return f32(x...).shaped(1, 1, len(x)) }
	runMicrosoftCases(t, []opCase{
		{op: "SkipLayerNormalization", in: list{row(0, 4), row(1, 0), f32(2, 3), f32(10, 20), f32(0, 1)},
			want: list{row(8, 23), row(3), row(0.5), row(1, 5)}},
		{op: "SkipSimplifiedLayerNormalization", in: list{row(0, 6), row(1, 0), f32(5, 10), f32(0, 1)},
			want: list{row(1, 14), nil, nil, row(1, 7)}},
		{op: "EmbedLayerNormalization",
			in: list{vector[int32](1, 0).shaped(1, 2), nil, f32(9, 0, 0, 4).shaped(2, 2), counting(3, 2), nil, f32(1, 2), f32(0, 10),
				vector[int32](1, 0).shaped(1, 2)},
			want: list{f32(-1, 12, 1, 8).shaped(1, 2, 2), vector[int32](1), f32(0, 5, 11, 3).shaped(1, 2, 2)}},
	})
	runCases(t, []opCase{
		{op: "SimplifiedLayerNormalization", attrs: attrs{"epsilon": 0.0}, in: list{row(1, 7), f32(5, 10)}, want: list{row(1, 14), row(0.2)}},
	})
}

func TestMicrosoftFused(t *testing.T) {
	runMicrosoftCases(t, []opCase{
		{op: "Gelu", in: list{f32(1)}, want: list{f32(0.8413447)}},
		{op: "BiasGelu", in: list{f32(3), f32(-2)}, want: list{f32(0.8413447)}},
		{op: "FastGelu", in: list{f32(3), f32(-2)}, want: list{f32(0.8411920)}},
		{op: "QuickGelu", in: list{f32(1)}, want: list{f32(1 / (1 + math.Exp(-1.702)))}},
		{op: "FusedMatMul", attrs: attrs{"transA": 1, "alpha": 2.0}, in: list{counting(2, 2), f32(1, 10).shaped(2, 1)}, want: list{f32(40, 62).shaped(2, 1)}},
		{name: "batch second", op: "FusedMatMul", attrs: attrs{"transBatchA": 1},
			in: list{counting(2, 2, 1), f32(1, 10).shaped(2, 1, 1)}, want: list{f32(0, 2, 10, 30).shaped(2, 2, 1)}},
		{op: "FusedGemm", attrs: attrs{"activation": "LeakyRelu", "activation_alpha": 0.5},
			in: list{counting(2, 2), f32(1, 1).shaped(2, 1), f32(-3)}, want: list{f32(-1, 2).shaped(2, 1)}},
		{op: "FusedConv", attrs: attrs{"activation": "Clip", "activation_params": []float64{0, 6}},
			in: list{counting(1, 1, 4), f32(1, 1).shaped(1, 1, 2), f32(1), f32(-9, 1, 1).shaped(1, 1, 3)}, want: list{f32(0, 5, 6).shaped(1, 1, 3)}},
		{name: "unknown activation", op: "FusedGemm", attrs: attrs{"activation": "Step"}, in: list{counting(1, 1), counting(1, 1)}, err: `activation "Step"`},
	})
}

// ONNX Runtime's tools write out attributes that change nothing. The answers here are its own.
func TestMicrosoftAttributesAreHonouredOrRefused(t *testing.T) {
	values := f32(2, 4).shaped(1, 2, 1)
	grouped := func(name string, more attrs, want *array, err string) opCase {
		return opCase{
			name: name, op: "GroupQueryAttention", attrs: more.and(attrs{"num_heads": 1, "kv_num_heads": 1}), want: list{want}, err: err,
			in: list{zeroed(1, 2, 1), zeroed(1, 2, 1), values, nil, nil, vector[int32](1), vector[int32](2)},
		}
	}
	sizes, codes := attrs{"K": 2, "N": 1, "block_size": 2}, list{f32(1, 10).shaped(1, 2), uCodes(0xa9).shaped(1, 1, 1), f32(1)}
	one := f32(1).shaped(1, 1)
	runMicrosoftCases(t, []opCase{
		grouped("no effect", attrs{
			"k_quant_type": "NONE", "v_quant_type": "NONE", "kv_cache_bit_width": 0, "sliding_window_cache": 0,
			"qk_norm_epsilon": 1e-6, "q_norm_epsilon": 1e-5, "k_norm_epsilon": 1e-5,
		}, f32(2, 3).shaped(1, 2, 1), ""),
		grouped("a window of no keys", attrs{"local_window_size": 0}, zeroed(1, 2, 1), ""),
		grouped("a window of no keys and a sink", attrs{"local_window_size": 0, "smooth_softmax": 1}, zeroed(1, 2, 1), ""),
		grouped("a window that is not causal", attrs{"local_window_size": 1, "causal": 0}, values, "local_window_size"),
		grouped("quantised keys", attrs{"k_quant_type": "PER_TENSOR"}, values, "k_quant_type to be"),
		grouped("quantised values", attrs{"v_quant_type": "PER_CHANNEL"}, values, "v_quant_type to be"),
		grouped("a narrow cache", attrs{"kv_cache_bit_width": 8}, values, "kv_cache_bit_width is 8"),
		grouped("a sliding cache", attrs{"sliding_window_cache": 1}, values, "sliding_window_cache is 1"),
		{op: "MatMulNBits", attrs: sizes.and(attrs{"weight_prepacked": 0}), in: codes, want: list{f32(21).shaped(1, 1)}},
		{name: "prepacked", op: "MatMulNBits", attrs: sizes.and(attrs{"weight_prepacked": 1}), in: codes, err: "weight_prepacked is 1"},
		{op: "Attention", attrs: attrs{"num_heads": 1, "rotary_embedding_dim": 32},
			in: list{values, f32(0, 0, 1).shaped(1, 3), f32(0, 0, 0)}, want: list{f32(3, 3).shaped(1, 2, 1)}},
		{op: "FusedGemm", attrs: attrs{"activation": "Selu", "activation_alpha": 2.0, "activation_gamma": 3.0},
			in: list{f32(-1, 2).shaped(2, 1), one}, want: list{f32(6/math.E-6, 6).shaped(2, 1)}},
	})
}
