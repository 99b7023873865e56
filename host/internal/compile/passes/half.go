package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// widener computes a graph's 16-bit floats in Float32. Each such value becomes a
// rounding of a wide one, which dies unless something needs the narrow form: an
// output, or a primitive that is left alone. The model's own casts still round.
type widener struct {
	// wide has the Float32 form of each narrow value that has one.
	wide map[*ir.Tensor]*ir.Tensor
}

func computeInFloat32() func(*ir.Tensor) *ir.Tensor {
	return widener{wide: map[*ir.Tensor]*ir.Tensor{}}.rewrite
}

func (w widener) rewrite(v *ir.Tensor) *ir.Tensor {
	if !ir.IsHalf(v.DType) && !slices.ContainsFunc(v.Inputs, func(in *ir.Tensor) bool { return ir.IsHalf(in.DType) }) {
		return nil
	}
	y := w.compute(v)
	if y == nil {
		return nil
	}
	narrow := y.Cast(v.DType)
	if ir.IsHalf(v.DType) && !is[abi.Cast](v) {
		w.wide[narrow] = y
	}
	return narrow
}

// compute returns v without its last rounding, or nil if it is best left as it is.
func (w widener) compute(v *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case abi.Cast:
		if v.DType.IsFloat() && w.hasWideForm(v.Inputs[0]) {
			return w.widen(v.Inputs[0])
		}
	case abi.Copy, abi.Gather, abi.GatherElements, ir.Concat:
		// Moving elements rounds nothing, so a table or a cache stays narrow.
		if !slices.ContainsFunc(v.Inputs, func(in *ir.Tensor) bool { return ir.IsHalf(in.DType) && !w.hasWideForm(in) }) {
			return w.again(v)
		}
	case abi.Dequantize:
		if ir.IsHalf(v.DType) {
			return ir.Quantized{Codes: v.Inputs[0], Scale: w.widen(v.Inputs[1]), Zero: v.Inputs[2], Blocks: op}.Dequantize()
		}
	case abi.Unary, abi.Binary, abi.Compare, abi.Select, abi.Reduce, abi.Softmax, abi.Normalize,
		abi.MatMul, abi.Attention, abi.PackedAttention, abi.ReduceRows, abi.Rotate, abi.Conv, abi.Pool, abi.BlockMatMul:
		return w.again(v)
	}
	return nil
}

// again adds v's operation on wide inputs.
func (w widener) again(v *ir.Tensor) *ir.Tensor {
	y := *v
	y.Inputs = slices.Clone(v.Inputs)
	for i, in := range y.Inputs {
		if ir.IsHalf(in.DType) && (i != 1 || !is[abi.BlockMatMul](v)) {
			y.Inputs[i] = w.widen(in)
		}
	}
	if ir.IsHalf(y.DType) {
		y.DType = abi.Float32
	}
	return v.Graph.Add(y)
}

func (w widener) hasWideForm(x *ir.Tensor) bool {
	for x.IsView() && !is[ir.Mark](x) {
		x = x.Inputs[0]
	}
	return w.wide[x] != nil
}

func (w widener) widen(x *ir.Tensor) *ir.Tensor {
	switch {
	case w.wide[x] != nil:
	case is[ir.Mark](x) || !x.IsView() || is[ir.Slice](x) && !w.hasWideForm(x):
		w.wide[x] = x.Cast(abi.Float32)
	default:
		return sameView(x, w.widen(x.Inputs[0]))
	}
	return w.wide[x]
}
