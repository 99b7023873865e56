package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("MatMulInteger", func(n *node) *ir.Tensor {
		return ir.IntegerMatMul(scaledByRows(quantizedInput(n, 0, unscaled, 2)), quantizedInput(n, 1, unscaled, 3), abi.Int32)
	})
	define("ConvInteger", func(n *node) *ir.Tensor {
		return channelsFirst(integerConv(n, quantizedInput(n, 0, unscaled, 2), quantizedInput(n, 1, unscaled, 3), abi.Int32))
	}, windowAttributes("group")...)
	define("QLinearMatMul", func(n *node) *ir.Tensor {
		y := scaledMatMul(scaledByRows(quantizedInput(n, 0, 1, 2)), quantizedInput(n, 3, 4, 5))
		out := scaledByRows(quantizedInput(n, 7, 6, 7))
		return toCodes(y, out.Scale, out.Zero, true)
	})
	define("QLinearConv", qLinearConv, windowAttributes("group")...)
	define("com.microsoft::QGemm", qGemm, "alpha", "transA", "transB")
	define("com.microsoft::MatMulIntegerToFloat", func(n *node) *ir.Tensor {
		y := scaledMatMul(quantizedInput(n, 0, 2, 4), quantizedInput(n, 1, 3, 5))
		return plusQuantBias(y.Cast(n.In(2).DType), n.Optional(6))
	})
	define("com.microsoft::DynamicQuantizeMatMul", func(n *node) *ir.Tensor {
		return plusQuantBias(scaledMatMul(quantizeToRange(n.In(0)), quantizedInput(n, 1, 2, 3)), n.Optional(4))
	})
}

// unscaled stands for the index of the scale, where a node has none.
const unscaled = -1

// quantizedInput joins three of a node's inputs, with a Float32 scale. A scale or zero
// point of one element becomes a scalar.
func quantizedInput(n *node, codes, scale, zero int) ir.Quantized {
	q := ir.Quantized{Codes: n.In(codes), Scale: n.Scalar(abi.Float32, 1), Zero: zeroPoint(n, zero, n.In(codes).DType)}
	if scale != unscaled {
		q.Scale = n.In(scale).Cast(abi.Float32)
	}
	ir.SameDType(q.Codes, q.Zero)
	for _, p := range []**ir.Tensor{&q.Scale, &q.Zero} {
		if (*p).Len().Is(dim.One) {
			*p = (*p).Reshape()
		}
	}
	return q
}

// scaledByRows takes a vector of scales or zero points to have one for each row.
func scaledByRows(q ir.Quantized) ir.Quantized {
	for _, p := range []**ir.Tensor{&q.Scale, &q.Zero} {
		if (*p).Rank() == 1 {
			*p = (*p).Unsqueeze(1)
		}
	}
	return q
}

// scaledMatMul multiplies what a and b stand for.
func scaledMatMul(a, b ir.Quantized) *ir.Tensor {
	if a.Codes.DType.IsFloat() || b.Codes.DType.IsFloat() {
		return a.Dequantize().MatMul(b.Dequantize())
	}
	y := ir.IntegerMatMul(a, b, abi.Float32)
	return y.Mul(a.Scale.Mul(b.Scale).Expand(y.Shape...))
}

func plusQuantBias(y, bias *ir.Tensor) *ir.Tensor {
	if bias == nil {
		return y
	}
	return y.Add(bias.Cast(y.DType).Expand(y.Shape...))
}

// scaledSums finishes exact sums, to which a bias of the same units may be added.
func scaledSums(sums, bias, scale *ir.Tensor) *ir.Tensor {
	y := sums.Mul(scale.Expand(sums.Shape...))
	if bias == nil {
		return y
	}
	return plusQuantBias(y, bias.Cast(abi.Float32).Mul(scale))
}

// integerConv takes a channels-first image and gives a channels-last one.
func integerConv(n *node, x, weights ir.Quantized, dtype abi.DType) *ir.Tensor {
	if weights.Codes.Rank() != x.Codes.Rank() {
		ir.Fail("the weights %v do not fit the image %v", weights.Codes, x.Codes)
	}
	x.Codes = channelsLast(x.Codes)
	window := windowOf(n, spatial(x.Codes), dim.Statics(weights.Codes.Shape[2:]))
	return ir.IntegerConv(x, weights, window, n.Int("group", 1), dtype)
}

func qLinearConv(n *node) *ir.Tensor {
	x, weights := quantizedInput(n, 0, 1, 2), quantizedInput(n, 3, 4, 5)
	y := scaledSums(integerConv(n, x, weights, abi.Float32), n.Optional(8), x.Scale.Reshape().Mul(weights.Scale))
	return channelsFirst(y.Quantize(n.In(6).Reshape(), n.In(7).Reshape()))
}

func qGemm(n *node) *ir.Tensor {
	a, b := quantizedInput(n, 0, 1, 2), quantizedInput(n, 3, 4, 5)
	if a.Codes.Rank() != 2 || b.Codes.Rank() != 2 {
		ir.Fail("expected two matrices, got %v and %v", a.Codes, b.Codes)
	}
	if n.Flag("transA", false) {
		a.Codes = a.Codes.Transpose(1, 0)
	}
	if n.Flag("transB", false) {
		b.Codes = b.Codes.Transpose(1, 0)
	}
	y := scaledSums(ir.IntegerMatMul(a, b, abi.Float32), n.Optional(6), a.Scale.Reshape().Times(n.Float("alpha", 1)).Mul(b.Scale))
	if !n.Given(7) {
		return y
	}
	return y.Quantize(n.In(7).Reshape(), zeroPoint(n, 8, a.Codes.DType).Reshape())
}
