package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// sumIntoFloats has an integer product convert its own sums, so that the scale and
// bias that follow can join its epilogue.
func sumIntoFloats(v *ir.Tensor) *ir.Tensor {
	if !is[abi.Cast](v) || v.DType != abi.Float32 {
		return nil
	}
	return asFloatSums(v.Inputs[0])
}

func asFloatSums(v *ir.Tensor) *ir.Tensor {
	switch {
	case v.Uses() != 1 || v.DType != abi.Int32:
	case is[ir.Transpose](v) || is[ir.Reshape](v):
		if sums := asFloatSums(v.Inputs[0]); sums != nil {
			return sameView(v, sums)
		}
	case is[abi.IntegerMatMul](v) || is[abi.IntegerConv](v):
		sums := *v
		sums.DType, sums.Inputs, v.Graph.Origin = abi.Float32, slices.Clone(v.Inputs), v.Origin
		return v.Graph.Add(sums)
	}
	return nil
}

// longestExactSum is how many products of 9-bit differences Float32 sums exactly.
const longestExactSum = 1 << 24 / (255 * 255)

// slideOverFloats gives the windows that have nothing to gain from integers to the
// float kernels, where the result is exactly the same: pools, and convolutions whose
// groups are too narrow to fill a vector.
func slideOverFloats(v *ir.Tensor) *ir.Tensor {
	isByte := func(x *ir.Tensor) bool { return x.DType.IsInteger() && x.DType.Bits() == 8 }
	g, floats := v.Graph, *v
	floats.DType = abi.Float32
	centred := func(codes, zero *ir.Tensor) *ir.Tensor {
		return ir.Quantized{Codes: codes, Scale: g.Scalar(abi.Float32, 1), Zero: zero}.Dequantize()
	}
	switch op := v.Op.(type) {
	case abi.Pool:
		if op.Func == abi.Max && isByte(v) {
			floats.Inputs = []*ir.Tensor{centred(v.Inputs[0], v.Like(0))}
			return g.Add(floats).Quantize(g.Scalar(abi.Float32, 1), v.Like(0))
		}
	case abi.IntegerConv:
		x, w := v.Inputs[0], v.Inputs[1]
		if op.Groups > 1 && isByte(x) && isByte(w) && w.Dim(1).Less(dim.Const(8)) && dim.Product(w.Shape[1:]).Less(dim.Const(longestExactSum)) {
			zeros := v.Inputs[3].Reshape(slices.Concat(w.Shape[:1], slices.Repeat([]dim.Expr{dim.One}, w.Rank()-1))...)
			floats.Op, floats.Inputs = abi.Conv(op), []*ir.Tensor{centred(x, v.Inputs[2]), centred(w, zeros)}
			return g.Add(floats).Cast(v.DType)
		}
	}
	return nil
}

// fewWeights is how many weights are cheaper to keep as floats than to dequantise on
// every run.
const fewWeights = 64 << 10

// foldFewWeights folds the small dequantised constants that no product has taken.
func foldFewWeights(v *ir.Tensor) *ir.Tensor {
	if n, fixed := v.Len().Constant(); !is[abi.Dequantize](v) || !fixed || n > fewWeights || !is[*ir.Constant](v.Inputs[0].Base()) {
		return nil
	}
	again := *v
	again.Inputs = slices.Clone(v.Inputs)
	return v.Graph.Add(again)
}
