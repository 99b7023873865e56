package passes

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// useCodes has whatever reads dequantised weights read their codes instead.
func useCodes(v *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case abi.MatMul:
		return matMulOfCodes(v.Inputs[0], v.Inputs[1])
	case abi.Conv:
		return convOfCodes(v, op)
	case abi.Gather:
		if table, ok := quantizedOf(v.Inputs[0]); ok {
			return table.Gather(op.Axis, v.Inputs[1]).Dequantize()
		}
	case ir.Slice:
		if part, ok := weightsOf(v); ok {
			return part.Dequantize()
		}
	}
	return nil
}

// quantizedOf returns the codes of v, if it is a Dequantize or a view of one.
func quantizedOf(v *ir.Tensor) (q ir.Quantized, ok bool) {
	if blocks, ok := v.Op.(abi.Dequantize); ok {
		return ir.Quantized{Codes: v.Inputs[0], Scale: v.Inputs[1], Zero: v.Inputs[2], Blocks: blocks}, true
	}
	if !v.IsView() || is[ir.Mark](v) {
		return q, false
	}
	if q, ok = quantizedOf(v.Inputs[0]); !ok {
		return q, false
	}
	if q.Blocks.Block > 0 {
		if t, transposes := v.Op.(ir.Transpose); transposes {
			q.Blocks.Axis = slices.Index(t.Perm, q.Blocks.Axis)
		} else if s, slices := v.Op.(ir.Slice); !slices || s.Axis == q.Blocks.Axis {
			return q, false
		}
	}
	q.Codes, q.Scale, q.Zero = sameView(v, q.Codes), sameView(v, q.Scale), sameView(v, q.Zero)
	return q, true
}

// weightsOf is [quantizedOf] for constant codes.
func weightsOf(v *ir.Tensor) (ir.Quantized, bool) {
	q, ok := quantizedOf(v)
	return q, ok && is[*ir.Constant](q.Codes.Base())
}

// sameView views x as the view v does its own input.
func sameView(v, x *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case ir.Transpose:
		return x.Transpose(op.Perm...)
	case ir.Slice:
		return x.Slice(op.Axis, op.Start, v.Shape[op.Axis], op.Step)
	case ir.Expand:
		return x.Expand(v.Shape...)
	}
	return x.Reshape(v.Shape...)
}

// steady reports whether q has one scale and one zero point along each of some axes.
func steady(q ir.Quantized, axes ...int) bool {
	return !slices.ContainsFunc(axes, func(axis int) bool { return q.Scale.Varies(axis) || q.Zero.Varies(axis) })
}

// summable reports whether q's codes can go into an integer product over some axes.
func summable(q ir.Quantized, axes ...int) bool {
	dtype := q.Codes.DType
	return dtype.IsInteger() && dtype.Bits() <= 8 && q.Zero.DType == dtype && q.Blocks.Block == 0 && steady(q, axes...)
}

func unrepeated(q ir.Quantized) ir.Quantized {
	q.Scale, q.Zero = q.Scale.Unrepeated(), q.Zero.Unrepeated()
	return q
}

// scaledBy multiplies the Float32 sums of a product by its two scales.
func scaledBy(sums, a, b *ir.Tensor) *ir.Tensor {
	return sums.Mul(a.Cast(abi.Float32).Mul(b.Cast(abi.Float32))).Cast(a.DType)
}

// longestSum keeps a sum of products of 9-bit differences within an Int32.
const longestSum = 1 << 15

func matMulOfCodes(x, weights *ir.Tensor) *ir.Tensor {
	w, ok := weightsOf(weights)
	depth, fixed := weights.Dim(-2).Constant()
	if !ok || !fixed || depth == 0 {
		return nil
	}
	if a, ok := quantizedOf(x); ok && depth <= longestSum && summable(a, -1) && summable(w, -2) {
		a, w = unrepeated(a), unrepeated(w)
		return scaledBy(ir.IntegerMatMul(a, w, abi.Float32), a.Scale, w.Scale)
	}
	switch {
	case weights.Rank() > 2:
		return nil
	case w.Blocks.Block > 0 && w.Blocks.Axis == 1:
		return nil
	case w.Blocks.Block == 0 && steady(w, 0):
		w, w.Blocks.Block = unrepeated(w), depth
	}
	w.Blocks.Block = cmp.Or(w.Blocks.Block, 1)
	return x.BlockMatMul(w)
}

func convOfCodes(v *ir.Tensor, p abi.Conv) *ir.Tensor {
	w, ok := weightsOf(v.Inputs[1])
	if !ok || !summable(w, ir.Axes(v.Rank())[1:]...) {
		return nil
	}
	filter := dim.Statics(w.Codes.Shape[1:])
	x, ok := quantizedOf(v.Inputs[0])
	if !ok || !summable(x, ir.Axes(v.Rank())...) || (abi.Layout{Dims: filter}).Len() > longestSum {
		return nil
	}
	x, w = unrepeated(x), unrepeated(w)
	sums := v.Graph.Add(ir.Tensor{
		Op: abi.IntegerConv(p), Params: v.Params, DType: abi.Float32, Shape: v.Shape,
		Inputs: []*ir.Tensor{x.Codes, w.Codes, x.Zero.Reshape(), w.Zero.Reshape(w.Zero.Len()).Expand(v.Dim(-1))},
	})
	return scaledBy(sums, x.Scale.Reshape(), w.Scale.Reshape(w.Scale.Len()))
}
