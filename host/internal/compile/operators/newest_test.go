package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestOpsets28And29(t *testing.T) {
	rows, experts := f32(1, 2, 3, 4).shaped(2, 2), f32(1, 0, 0, 1, 1, 1).shaped(3, 2, 1)
	ternary, token := attrs{"radix": 3, "group_size": 5}, f32(1, 2).shaped(1, 2, 1)
	// Dividing by the input shows the relative error of a small result.
	relative := func(op string) []*onnx.Node {
		return []*onnx.Node{nodeOf(op, "x0", "y", nil), nodeOf("Div", "y x0", "y0", nil)}
	}
	cases := []opCase{
		{op: "Log1p", in: list{f32(0, -1, -2, inf, nan, 3, -0.5)}, want: list{f32(0, -inf, nan, inf, nan, math.Log(4), -math.Ln2)}},
		{name: "small Log1p", nodes: relative("Log1p"), in: list{f32(1e-8, -1e-30, 1e-6)}, want: list{f32(1, 1, 1)}},
		{op: "Expm1", in: list{f32(0, -inf, inf, nan, 100, 1)}, want: list{f32(0, -1, inf, nan, inf, math.E-1)}},
		{name: "small Expm1", nodes: relative("Expm1"), in: list{f32(1e-8, -1e-30, 1e-6)}, want: list{f32(1, 1, 1)}},
		{op: "LogCumSumExp", in: list{f32(-inf, -inf, -500, -500, 500, inf, inf, nan, 0)},
			want: list{f32(-inf, -inf, -500, math.Ln2-500, 500, inf, inf, nan, nan)}},
		{op: "SwiGLU", attrs: attrs{"alpha": 0.0}, in: list{f32(4), f32(3)}, want: list{f32(6)}},
		{op: "GeGLU", in: list{f32(1), f32(2)}, want: list{f32(1 + math.Erf(math.Sqrt2/2))}},
		{name: "a gate is not broadcast", op: "GeGLU", in: list{f32(1), f32(2, 3)}, err: "of one shape"},
		{op: "Mod", in: list{f32(-1.5, 1, 1, inf), f32(2, -inf, inf, 1)}, want: list{f32(0.5, -inf, 1, nan)}},
		{name: "signed right shift", op: "BitShift", attrs: attrs{"direction": "RIGHT"},
			in: list{vector[int8](-7, -7, 7, -7), vector[int8](1, 8, -1, -1)}, want: list{vector[int8](-4, -1, 0, -1)}},
		{name: "signed left shift", op: "BitShift", attrs: attrs{"direction": "LEFT"},
			in: list{i64(-7, 1, 1), i64(1, 63, -1)}, want: list{i64(-14, math.MinInt64, 0)}},
		{op: "SpaceToDepth", attrs: attrs{"blocksize": 2, "mode": "CRD"}, in: list{counting(1, 2, 2, 2)}, want: list{counting(1, 8, 1, 1)}},
		{op: "HammingWindow", in: list{i64(2).shaped()}, want: list{f32(0.08, 1)}},
		{op: "MeanVarianceNormalization", attrs: attrs{"axes": []int{0}, "epsilon": 1.0}, in: list{f32(1, 3)}, want: list{f32(-0.5, 0.5)}},
		{name: "Gemm of a vector", op: "Gemm", attrs: attrs{"transA": 1}, in: list{f32(1, 1), rows, f32(10)}, want: list{f32(14, 16)}},
		{name: "Gemm of a stack", op: "Gemm", attrs: attrs{"transA": 1}, in: list{token, rows}, want: list{f32(7, 10).shaped(1, 1, 2)}},
		{name: "few picks", op: "GroupedMatMul", in: list{rows, experts, i64(2, 0).shaped(2, 1), f32(10, 20, 30).shaped(3, 1)},
			want: list{f32(33, 13).shaped(2, 1, 1)}},
		{name: "many picks", op: "GroupedMatMul", attrs: attrs{"transB": 1}, in: list{rows, experts.shaped(3, 1, 2), i64(2, 0, 1, 1).shaped(2, 2)},
			want: list{f32(3, 1, 4, 4).shaped(2, 2, 1)}},
		{name: "a negative pick", op: "GroupedMatMul", in: list{rows, experts, i64(-1, 0).shaped(2, 1)}, err: "out of range"},
		{op: "ScatterElements", attrs: attrs{"reduction": "mean"}, in: list{f32(1, 2, 3), i64(0, 1, 0), f32(1, 5, 7)}, want: list{f32(3, 3.5, 3)}},
		{op: "ScatterND", attrs: attrs{"reduction": "mean"}, in: list{vector[int8](-2, 127), vector[int32](0, 1).shaped(2, 1), vector[int8](-1, 127)},
			want: list{vector[int8](-2, 127)}},
		{op: "Pack", attrs: attrs{"bits": 5}, in: list{vector[uint8](1, 2, 3, 31, 0, 16).shaped(2, 3)}, want: list{vector[uint8](65, 12, 31, 64).shaped(2, 2)}},
		{name: "Pack into uint32", op: "Pack", attrs: attrs{"bits": 5, "axis": 0, "output_type": tensor.Uint32},
			in: list{vector[uint8](1, 2, 3).shaped(3, 1)}, want: list{vector[uint32](3137).shaped(1, 1)}},
		{name: "Pack groups", op: "Pack", attrs: ternary, in: list{vector[uint8](0, 1, 2, 0, 1, 1, 2)}, want: list{vector[uint8](102, 7)}},
		{name: "Pack nothing", op: "Pack", attrs: ternary, in: list{vector[uint8]()}, want: list{vector[uint8]()}},
		{name: "a code too large", op: "Pack", attrs: ternary, in: list{vector[uint8](3)}, err: "out of range"},
		{name: "a group too large", op: "Pack", attrs: attrs{"radix": 2, "group_size": 63}, in: list{vector[uint8](1)}, err: "does not fit"},
		{op: "Unpack", attrs: attrs{"bits": 3}, in: list{vector[uint8](136, 198, 250), i64(8).shaped()}, want: list{vector[uint8](0, 1, 2, 3, 4, 5, 6, 7)}},
		{name: "Unpack groups", op: "Unpack", attrs: ternary, in: list{vector[uint8](102, 7), i64(7).shaped()}, want: list{vector[uint8](0, 1, 2, 0, 1, 1, 2)}},
		{name: "too few words", op: "Unpack", attrs: ternary, in: list{vector[uint8](102), i64(6).shaped()}, err: "does not hold 6 codes"},
		{name: "Unpack undoes Pack of wide groups", in: list{vector[uint8](254, 1, 2, 3, 4, 5, 254, 254, 9), i64(9).shaped()},
			nodes: []*onnx.Node{
				nodeOf("Pack", "x0", "words", attrs{"radix": 255, "group_size": 7, "output_type": tensor.Uint32}),
				nodeOf("Unpack", "words x1", "y0", attrs{"radix": 255, "group_size": 7}),
			}, want: list{vector[uint8](254, 1, 2, 3, 4, 5, 254, 254, 9)}},
		{op: "CausalConvWithState", attrs: attrs{"dilation": 2}, in: list{oneRow(1, 2, 3), oneRow(10, 1)}, want: list{oneRow(1, 2, 13), oneRow(2, 3)}},
		{op: "LinearAttention", attrs: attrs{"q_num_heads": 1, "kv_num_heads": 1, "v_num_heads": 2, "update_rule": "linear"},
			in:   list{token, token, rows.shaped(1, 2, 2)},
			want: list{f32(1, 2, 14, 20).shaped(1, 2, 2), f32(7, 10).shaped(1, 2, 1, 1), f32(1, 2, 7, 10).shaped(1, 2, 2, 1, 1)}},
	}
	for i := range cases {
		cases[i].opset = 29
	}
	runCases(t, append(cases, opCase{name: "a later opset", op: "Relu", opset: 30, in: list{f32(1)}, err: "opset 30"}))
}
