package operators_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func uCodes(codes ...uint8) *array { return vector(codes...) }
func sCodes(codes ...int8) *array  { return vector(codes...) }
func scaleOf(x float64) *array     { return f32(x).shaped() }
func uZero(code uint8) *array      { return uCodes(code).shaped() }
func sZero(code int8) *array       { return sCodes(code).shaped() }

// fixedNode makes a constant even where a case's inputs are not.
func fixedNode(name string, a *array) *onnx.Node {
	return nodeOf("Constant", "", name, attrs{"value": a})
}

func inMicrosoft(cases []opCase) []opCase {
	for i := range cases {
		cases[i].domain = "com.microsoft"
	}
	return cases
}

func TestQuantizeLinear(t *testing.T) {
	const op = "QuantizeLinear"
	x := f32(2, 4, 6, 8, 10, 12).shaped(2, 3)
	runCases(t, []opCase{
		{name: "ties and limits", op: op, opset: 10, in: list{f32(1, 3, 5, -1, -30, 1000, math.Inf(1)), scaleOf(2), uZero(11)}, want: list{uCodes(11, 13, 13, 11, 0, 255, 255)}},
		{name: "no zero point", op: op, in: list{f32(-3, 7), f32(1)}, want: list{uCodes(0, 7)}},
		{name: "axis", op: op, attrs: attrs{"axis": -2}, in: list{x, f32(2, 4), sCodes(0, -5)}, want: list{sCodes(1, 2, 3, -3, -3, -2).shaped(2, 3)}},
		{name: "short last block", op: op, attrs: attrs{"block_size": 2, "output_dtype": abi.Int4}, in: list{x, f32(1, 2, 1, 4).shaped(2, 2)},
			want: list{sCodes(2, 4, 3, 7, 7, 3).as(abi.Int4).shaped(2, 3)}},
		{name: "int16", op: op, in: list{f32(-1e6, 300), scaleOf(0.5), vector[int16](1).shaped()}, want: list{vector[int16](-32768, 601)}},
		{name: "float8 saturates", op: op, attrs: attrs{"output_dtype": abi.Float8E4M3FN}, in: list{f32(34, -5000), scaleOf(2)}, want: list{f32(16, -448).as(abi.Float8E4M3FN)}},
		{name: "float8 overflows", op: op, attrs: attrs{"output_dtype": abi.Float8E5M2, "saturate": 0}, in: list{f32(1e6), scaleOf(2)}, want: list{f32(math.Inf(1)).as(abi.Float8E5M2)}},
		{name: "precision", op: op, attrs: attrs{"precision": tensor.Float16}, in: list{f32(100.51), scaleOf(1)}, want: list{uCodes(100)}},
		{name: "wrong scales", op: op, in: list{x, f32(1, 2)}, err: "does not fit axis 1"},
		{name: "wrong blocks", op: op, attrs: attrs{"block_size": 3}, in: list{x, counting(2, 2)}, err: "with block_size 3"},
		{name: "two dtypes", op: op, attrs: attrs{"output_dtype": tensor.Int8}, in: list{x, scaleOf(1), uZero(0)}, err: "output_dtype is int8"},
	})
}

func TestDequantizeLinear(t *testing.T) {
	const op = "DequantizeLinear"
	codes := uCodes(0, 1, 2, 3, 4, 15).shaped(2, 3)
	runCases(t, []opCase{
		{op: op, opset: 10, in: list{sCodes(-128, 127), scaleOf(0.5), sZero(127)}, want: list{f32(-127.5, 0)}},
		{name: "axis", op: op, in: list{codes, f32(1, 2, 3), uCodes(1, 0, 2)}, want: list{f32(-1, 2, 0, 2, 8, 39).shaped(2, 3)}},
		{name: "blocks", op: op, attrs: attrs{"block_size": 2}, in: list{codes.as(abi.Uint4), f32(1, 2, 3, 4).shaped(2, 2), uCodes(1, 0, 0, 5).as(abi.Uint4).shaped(2, 2)},
			want: list{f32(-1, 0, 4, 9, 12, 40).shaped(2, 3)}},
		{name: "int32", op: op, in: list{vector[int32](-100000), scaleOf(0.25)}, want: list{f32(-25000)}},
		{name: "float8 to float16", op: op, attrs: attrs{"output_dtype": tensor.Float16}, in: list{f32(448, -0.5).as(abi.Float8E4M3FN), scaleOf(2)}, want: list{f32(896, -1).as(tensor.Float16)}},
		{name: "two dtypes", op: op, in: list{codes, scaleOf(1), sZero(0)}, err: "expected one dtype"},
	})
}

func TestDynamicQuantizeLinear(t *testing.T) {
	const op = "DynamicQuantizeLinear"
	runCases(t, []opCase{
		{op: op, in: list{f32(-10, 0, 3, 500)}, want: list{uCodes(0, 5, 7, 255), scaleOf(2), uZero(5)}},
		{name: "negative", op: op, in: list{f32(-255, -5)}, want: list{uCodes(0, 250), scaleOf(1), uZero(255)}},
		{name: "zeros", op: op, in: list{f32(0, 0)}, want: list{uCodes(0, 0), scaleOf(1), uZero(0)}},
		{name: "empty", op: op, in: list{f32()}, want: list{uCodes(), scaleOf(1), uZero(0)}},
	})
}

func TestIntegerProducts(t *testing.T) {
	a, b := uCodes(1, 2, 3, 4).shaped(2, 2), sCodes(5, -6, 7, 8).shaped(2, 2)
	image, filters := uCodes(11, 12, 13).shaped(1, 1, 3), sCodes(1, 2, 3, 5).shaped(2, 1, 2)
	runCases(t, []opCase{
		{name: "never saturates", op: "MatMulInteger",
			in:   list{uCodes(slices.Repeat([]uint8{255}, 64)...).shaped(1, 64), sCodes(slices.Repeat([]int8{127, -128}, 64)...).shaped(64, 2)},
			want: list{vector[int32](64*255*127, -64*255*128).shaped(1, 2)}},
		{name: "zero points by row and column", op: "MatMulInteger", in: list{a, b, uCodes(1, 2), sCodes(5, -6)}, want: list{vector[int32](2, 14, 4, 28).shaped(2, 2)}},
		{name: "vector", op: "MatMulInteger", in: list{uCodes(1, 2), b}, want: list{vector[int32](19, 10)}},
		{name: "wrong depth", op: "MatMulInteger", in: list{uCodes(1, 2, 3).shaped(1, 3), b}, err: "cannot multiply"},
		{name: "floats", op: "MatMulInteger", in: list{counting(2, 2), b}, err: "expected integers"},
		{op: "QLinearMatMul", in: list{a, scaleOf(0.5), uZero(0), b, f32(2, 4), sCodes(0, 0), scaleOf(4), uZero(100)}, want: list{uCodes(105, 105, 111, 107).shaped(2, 2)}},
		{name: "padding is the zero point", op: "ConvInteger", attrs: attrs{"pads": []int{1, 0}}, in: list{image, filters, uZero(10), sCodes(0, 1)},
			want: list{vector[int32](2, 5, 8, 4, 10, 16).shaped(1, 2, 3)}},
		{name: "depthwise", op: "ConvInteger", attrs: attrs{"group": 2}, in: list{uCodes(255, 255, 1, 2).shaped(1, 2, 2), sCodes(-128, -128, 3, 5).shaped(2, 1, 2), uZero(0), sCodes(127, 1)},
			want: list{vector[int32](-2*255*255, 10).shaped(1, 2, 1)}},
		{op: "QLinearConv", in: list{image, scaleOf(0.5), uZero(10), filters, f32(2, 4), sCodes(0, 0), scaleOf(2), uZero(3), vector[int32](1, -20)},
			want: list{uCodes(6, 7, 0, 4).shaped(1, 2, 2)}},
	})
	runCases(t, inMicrosoft([]opCase{
		{op: "MatMulIntegerToFloat", in: list{a, b, f32(0.5), f32(1, 2), uCodes(1), nil, f32(10, 20)}, want: list{f32(13.5, 28, 25.5, 32).shaped(2, 2)}},
		{op: "DynamicQuantizeMatMul", in: list{f32(3, 510).shaped(1, 2), b, f32(0.5)}, want: list{f32(1795, 2028).shaped(1, 2)}},
		{op: "QGemm", attrs: attrs{"transB": 1, "alpha": 2.0}, in: list{a, scaleOf(1), uZero(0), b, scaleOf(0.25), sZero(0), vector[int32](1, 3)},
			want: list{f32(-3, 13, -4, 28).shaped(2, 2)}},
		{name: "QGemm to codes", op: "QGemm", attrs: attrs{"transA": 1}, in: list{a, scaleOf(1), uZero(0), b, scaleOf(1), sZero(0), nil, scaleOf(2), uZero(1)},
			want: list{uCodes(14, 10, 20, 11).shaped(2, 2)}},
	}))
}

func TestQLinearOperators(t *testing.T) {
	x, half, one := uCodes(6, 10, 14, 30), scaleOf(0.5), scaleOf(1) // with the zero point 10: −2, 0, 2, 10
	runCases(t, inMicrosoft([]opCase{
		{op: "QLinearAdd", in: list{x, half, uZero(10), uCodes(3), one, nil, one, uZero(1)}, want: list{uCodes(2, 4, 6, 14)}},
		{op: "QLinearMul", in: list{x, half, uZero(10), uCodes(30), one, uZero(0), one}, want: list{uCodes(0, 0, 60, 255)}},
		{op: "QLinearSigmoid", in: list{x, half, uZero(10), scaleOf(0.01), uZero(0)}, want: list{uCodes(12, 50, 88, 100)}},
		{op: "QLinearLeakyRelu", attrs: attrs{"alpha": 0.5}, in: list{x, half, uZero(10), one, uZero(5)}, want: list{uCodes(4, 5, 7, 15)}},
		{op: "QLinearSoftmax", attrs: attrs{"opset": 13, "axis": 0}, in: list{x.shaped(2, 2), half, uZero(10), scaleOf(0.01), uZero(0)}, want: list{uCodes(2, 0, 98, 100).shaped(2, 2)}},
		{op: "QLinearConcat", attrs: attrs{"axis": 0}, in: list{one, uZero(2), x, half, uZero(10), uCodes(7), scaleOf(2), uZero(0)}, want: list{uCodes(0, 2, 4, 12, 16)}},
		{op: "QLinearWhere", in: list{vector(true, false, false, true), x, half, uZero(10), uCodes(7), one, uZero(0), one, uZero(2)}, want: list{uCodes(0, 9, 9, 12)}},
		{op: "QLinearAveragePool", attrs: attrs{"kernel_shape": []int{2}}, in: list{x.shaped(1, 1, 4), half, uZero(10), one, uZero(1)}, want: list{uCodes(0, 2, 7).shaped(1, 1, 3)}},
		{op: "QLinearGlobalAveragePool", attrs: attrs{"channels_last": 1}, in: list{x.shaped(1, 2, 2), half, uZero(10), one, uZero(0)}, want: list{uCodes(0, 5).shaped(1, 1, 2)}},
		{name: "QLinearConcat of half a tensor", op: "QLinearConcat", attrs: attrs{"axis": 0}, in: list{one, uZero(2), x, half}, err: "three inputs for each tensor"},
	}))
}

func TestBlockQuantizedWeights(t *testing.T) {
	// Two columns of two blocks of two codes, the last of which is padding: 1 2 3, and 15 8 0.
	a, nibbles, scales := f32(1, 10, 100).shaped(1, 3), uCodes(0x21, 0xf3, 0x8f, 0xf0).shaped(2, 2, 1), f32(1, 2, 0.5, 1)
	sizes := func(bits int) attrs { return attrs{"K": 3, "N": 2, "bits": bits, "block_size": 2} }
	const op, gather = "MatMulNBits", "GatherBlockQuantized"
	runCases(t, inMicrosoft([]opCase{
		{op: op, attrs: sizes(4), in: list{a, nibbles, scales}, want: list{f32(-1067, -796.5).shaped(1, 2)}},
		{name: "packed zeros and bias", op: op, attrs: sizes(4), in: list{a, nibbles, scales, uCodes(0x21, 0x10), nil, f32(1, 2)}, want: list{f32(211, -50.5).shaped(1, 2)}},
		{name: "float zeros", op: op, attrs: sizes(4), in: list{a, nibbles, scales, f32(0.5, 0, 0, 0)}, want: list{f32(615.5, 47.5).shaped(1, 2)}},
		{name: "8 bits", op: op, attrs: sizes(8), in: list{a, uCodes(129, 130, 131, 9, 255, 128, 0, 9).shaped(2, 2, 2), scales}, want: list{f32(621, -12736.5).shaped(1, 2)}},
		{name: "3 bits", op: op, attrs: sizes(3), in: list{a, nibbles, scales}, err: "2, 4 or 8 bits"},
		{name: "g_idx", op: op, attrs: sizes(4), in: list{a, nibbles, scales, nil, vector[int32](0, 0, 1)}, err: "g_idx"},
		{op: gather, attrs: attrs{"block_size": 2}, in: list{nibbles.shaped(2, 2), i64(-1), scales.shaped(2, 2), uCodes(0x21, 0x10).shaped(2, 1)}, want: list{f32(7.5, 4, -1, 14).shaped(1, 4)}},
		{name: "blocks of rows", op: gather, attrs: attrs{"block_size": 2, "quantize_axis": 0},
			in: list{sCodes(1, -2, 3).as(abi.Int4).shaped(3, 1), i64(2, 1), f32(2, 10).shaped(2, 1)}, want: list{f32(30, -4).shaped(2, 1)}},
		{name: "index out of range", op: gather, attrs: attrs{"block_size": 2}, in: list{nibbles.shaped(2, 2), i64(0, 2), scales.shaped(2, 2)}, err: "out of range"},
	}))
}

// These are the graphs that passes rewrite to read the codes.
func TestDequantizedWeights(t *testing.T) {
	// The weights are 1 −4 / 3 8, and as filters 1 −3 / 8 8.
	graph := func(axis int, dims []int, more ...*onnx.Node) []*onnx.Node {
		return append(more, fixedNode("codes", sCodes(2, -2, 4, 4).shaped(dims...)), fixedNode("scale", f32(1, 2)), fixedNode("zero", sCodes(1, 0)),
			nodeOf("DequantizeLinear", "codes scale zero", "w", attrs{"axis": axis}))
	}
	matrix, input := []int{2, 2}, nodeOf("DequantizeLinear", "x0 x1 x2", "x", nil)
	runCases(t, []opCase{
		{name: "float by codes", nodes: graph(1, matrix, nodeOf("MatMul", "x0 w", "y0", nil)), in: list{f32(1, 10)}, want: list{f32(31, 76)}},
		{name: "scales along the depth", nodes: graph(1, matrix, nodeOf("Gemm", "x0 w", "y0", attrs{"transB": 1})), in: list{f32(1, 10).shaped(1, 2)}, want: list{f32(-39, 83).shaped(1, 2)}},
		{name: "codes by codes", nodes: graph(1, matrix, input, nodeOf("MatMul", "x w", "y0", nil)), in: list{uCodes(7, 25).shaped(1, 2), scaleOf(0.5), uZero(5)}, want: list{f32(31, 76).shaped(1, 2)}},
		{name: "rows of a table", nodes: graph(1, matrix, nodeOf("Gather", "w x0", "y0", nil)), in: list{i64(1, 1, 0)}, want: list{f32(3, 8, 3, 8, 1, -4).shaped(3, 2)}},
		{name: "column of a table", nodes: graph(1, matrix, nodeOf("Gather", "w x0", "y0", attrs{"axis": 1})), in: list{i64(1).shaped()}, want: list{f32(-4, 8)}},
		{name: "convolution", nodes: graph(0, []int{2, 1, 2}, input, nodeOf("Conv", "x w", "y0", attrs{"pads": []int{0, 1}})),
			in: list{uCodes(7, 25).shaped(1, 1, 2), scaleOf(0.5), uZero(5)}, want: list{f32(-29, 10, 88, 80).shaped(1, 2, 2)}},
	})
}

func TestHalvesRoundOnlyWhereTheModelSays(t *testing.T) {
	half := func(elements ...float64) *array { return f32(elements...).as(tensor.Float16) }
	run := func(name string, want float64, nodes ...*onnx.Node) {
		t.Run(name, func(t *testing.T) {
			opCase{nodes: append(nodes, nodeOf("Sub", "sum x0", "y0", nil)), in: list{half(2048), half(1)}, want: list{half(want)}}.check(t, false)
		})
	}
	// Float16 has no 2049.
	run("sum", 1, nodeOf("Add", "x0 x1", "sum", nil))
	run("product", 1, fixedNode("w", half(1, 1).shaped(2, 1)), nodeOf("Concat", "x0 x1", "both", attrs{"axis": 0}), nodeOf("MatMul", "both w", "sum", nil))
	run("cast", 0, nodeOf("Add", "x0 x1", "exact", nil),
		nodeOf("Cast", "exact", "wide", attrs{"to": tensor.Float32}), nodeOf("Cast", "wide", "sum", attrs{"to": tensor.Float16}))
}

func TestDequantizePacked(t *testing.T) {
	// A scale of ½ and an offset of −1 as float16, then bytes with 2 low and 13 high.
	fields := slices.Repeat([]uint8{0xD2}, 16)
	plain, offset := vector(slices.Concat([]uint8{0, 0x38}, fields)...), vector(slices.Concat([]uint8{0, 0x38, 0, 0xBC}, fields)...)
	halves := func(low, high float64) *array {
		return f32(slices.Concat(slices.Repeat([]float64{low}, 16), slices.Repeat([]float64{high}, 16))...)
	}
	packed := func(format string, shape ...int) attrs { return attrs{"format": "gguf:" + format, "shape": shape} }
	cases := []opCase{
		{attrs: packed("q4_0", 1, 32), in: list{plain}, want: list{halves(-3, 2.5).shaped(1, 32)}},
		{name: "offsets, to float16", attrs: attrs{"format": "gguf:q4_1", "shape": []int{32}, "output_dtype": abi.Float16},
			in: list{offset}, want: list{halves(0, 5.5).as(abi.Float16)}},
		{name: "weights of a product", in: list{plain, halves(1, 2).shaped(1, 32)}, want: list{f32(32).shaped(1, 1)}, nodes: []*onnx.Node{
			nodeOf("DequantizePacked", "x0", "w", packed("q4_0", 1, 32)), nodeOf("Gemm", "x1 w", "y0", attrs{"transB": 1}),
		}},
		{name: "nothing", attrs: packed("q2_k", 0, 256), in: list{vector[uint8]()}, want: list{zeroed(0, 256)}},
		{name: "too few bytes", attrs: packed("q4_1", 32), in: list{plain}, err: "expected 20 bytes"},
		{name: "part of a block", attrs: packed("q4_0", 2, 16), in: list{plain}, err: "whole blocks of 32"},
		{name: "a codebook", attrs: packed("iq2_xs", 256), in: list{plain}, err: "gguf:iq2_xs"},
	}
	for i := range cases {
		cases[i].op, cases[i].opset = "DequantizePacked", 29
	}
	runCases(t, cases)
}
