package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("QuantizeLinear", quantizeLinear, "axis", "block_size", "output_dtype", "precision", "saturate")
	define("DequantizeLinear", dequantizeLinear, "axis", "block_size", "output_dtype")
	define("com.microsoft::QuantizeLinear", quantizeLinear, "axis")
	define("com.microsoft::DequantizeLinear", dequantizeLinear, "axis")
	define("DynamicQuantizeLinear", func(n *node) []*ir.Tensor {
		q := quantizeToRange(n.In(0))
		return []*ir.Tensor{q.Codes, q.Scale, q.Zero}
	})
}

func quantizeLinear(n *node) *ir.Tensor {
	dtype := abi.Uint8
	if n.Given(2) {
		dtype = n.In(2).DType
	}
	if asked := dtypeUnlessZero(n, "output_dtype", dtype); !n.Given(2) {
		dtype = asked
	} else if asked != dtype {
		ir.Fail("output_dtype is %v, and the zero point is %v", asked, n.In(2))
	}
	q := alongQuantizedAxis(n, zeroPoint(n, 2, dtype)).Unblocked()
	x, scale := q.Codes, q.Scale
	if precision := dtypeUnlessZero(n, "precision", abi.Float32); precision != abi.Float32 {
		x = x.Cast(precision).Div(scale.Cast(precision))
		scale = x.Like(1)
		if dtype.IsInteger() {
			x = x.Unary(abi.Round)
		}
	}
	return toCodes(x, scale, q.Zero, n.Flag("saturate", true))
}

func dequantizeLinear(n *node) *ir.Tensor {
	ir.SameDType(n.In(0), zeroPoint(n, 2, n.In(0).DType))
	q := alongQuantizedAxis(n, zeroPoint(n, 2, n.In(0).DType))
	dtype := q.Scale.DType
	if dtype == abi.Float8E8M0 {
		dtype = abi.Float32
	}
	if dtype = dtypeUnlessZero(n, "output_dtype", dtype); dtype != q.Scale.DType {
		q.Scale = q.Scale.Cast(abi.Float32)
	}
	return q.Dequantize().Cast(dtype)
}

// dtypeUnlessZero reads an attribute whose value 0 means that it is not given.
func dtypeUnlessZero(n *node, name string, fallback abi.DType) abi.DType {
	if n.Int(name, 0) == 0 {
		return fallback
	}
	return n.DType(name, fallback)
}

// zeroPoint returns an optional input, or else a zero of the given dtype.
func zeroPoint(n *node, i int, dtype abi.DType) *ir.Tensor {
	if n.Given(i) {
		return n.In(i)
	}
	return n.Scalar(dtype, 0)
}

// alongQuantizedAxis pairs a node's first input with its scale and a zero point. Their
// shapes say whether they are for the whole tensor, for an axis or for blocks.
func alongQuantizedAxis(n *node, zero *ir.Tensor) ir.Quantized {
	x, block := n.In(0), n.Int("block_size", 0)
	q := ir.Quantized{Codes: x}
	place := func(p *ir.Tensor) *ir.Tensor {
		if p.Rank() <= 1 && p.Len().Is(dim.One) {
			return p.Reshape()
		}
		switch axis := x.Axis(n.Int("axis", 1)); {
		case block > 0 && p.Rank() == x.Rank() && p.Dim(axis).Is(x.Dim(axis).CeilDiv(dim.Const(block))):
			q.Blocks = abi.Dequantize{Block: block, Axis: axis}
		case block == 0 && p.Rank() == 1 && p.Dim(0).Is(x.Dim(axis)):
			for range x.Rank() - 1 - axis {
				p = p.Unsqueeze(-1)
			}
		default:
			ir.Fail("the scale or zero point %v does not fit axis %d of %v with block_size %d", p, axis, x, block)
		}
		return p
	}
	q.Scale, q.Zero = place(n.In(1)), place(zero)
	return q
}

// toCodes quantises x to the dtype of zero. Only 8-bit floats can overflow.
func toCodes(x, scale, zero *ir.Tensor, saturate bool) *ir.Tensor {
	if !zero.DType.IsFloat() {
		return x.Quantize(scale, zero)
	}
	y := x.Cast(abi.Float32).Div(scale.Cast(abi.Float32)).Add(zero.Cast(abi.Float32))
	if largest := float8Limits[zero.DType]; saturate && largest > 0 {
		y = y.Max(y.Like(-largest)).Min(y.Like(largest))
	}
	return y.Cast(zero.DType)
}

// quantizeToRange spreads the Uint8 codes over x's range, widened to hold 0.
func quantizeToRange(x *ir.Tensor) ir.Quantized {
	if x.DType != abi.Float32 {
		ir.Fail("expected float32, got %v", x)
	}
	low, high := x.Bounds()
	// The definition divides by zero if x is all zeros. ONNX Runtime takes the scale 1.
	scale := high.Equal(low).Select(x.Like(1), high.Sub(low).Div(x.Like(255)))
	zeroCode := low.Unary(abi.Neg).Quantize(scale, x.Graph.Scalar(abi.Uint8, 0))
	return ir.Quantized{Codes: x.Quantize(scale, zeroCode), Scale: scale, Zero: zeroCode}
}
