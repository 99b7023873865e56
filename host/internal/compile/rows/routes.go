package rows

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// routeOf returns the axis of v that an axis of its i-th input becomes, or -1, and whether
// v's operation works on each index of it alone. Of an operation that is not listed, it
// assumes that it mixes everything.
func routeOf(v *ir.Tensor, i, axis int) (to int, independent bool) {
	last := v.Inputs[i].Rank() - 1
	sameIf := func(kept bool) (int, bool) {
		if kept {
			return axis, true
		}
		return -1, false
	}
	switch op := v.Op.(type) {
	case ir.Mark, abi.Copy, abi.Unary, abi.Binary, abi.Compare, abi.Select, abi.Cast, abi.Bitcast, abi.Quantize:
		return axis, true
	case ir.Transpose:
		return slices.Index(op.Perm, axis), true
	case ir.HostStep:
		route := op.Routes[i][axis]
		if !route.Independent && !route.Masked {
			return -1, false
		}
		return route.To, route.Independent && route.To >= 0
	case ir.Concat:
		return sameIf(axis != op.Axis)
	case abi.Dequantize:
		return sameIf(op.Block == 0 || axis != op.Axis)
	case abi.Gather:
		switch {
		case i == 1:
			return op.Axis + axis, true
		case axis > op.Axis:
			return axis + v.Inputs[1].Rank() - 1, true
		}
		return sameIf(axis < op.Axis)
	case abi.GatherElements:
		return sameIf(i == 1 || axis != op.Axis)
	case abi.Scatter:
		return sameIf(axis != op.Axis)
	case abi.Reduce:
		return sameIf(axis < op.First || axis > op.Last)
	case abi.Accumulate:
		return axis, axis != op.Axis
	case abi.Softmax:
		return axis, axis != last
	case abi.Normalize, abi.ArgSort:
		return sameIf(axis != last)
	case abi.DFT:
		return sameIf(axis < last-1)
	case abi.Conv, abi.IntegerConv, abi.Pool:
		return sameIf(i == 0 && axis == 0)
	case abi.Recurrent:
		if op.Masked && i == len(v.Inputs)-1 || (i == 0 || i == 2) && axis == 1 {
			return 1, true
		}
	case abi.Append:
		return sameIf(axis == 0)
	case abi.BlockMatMul:
		return sameIf(i == 0 && axis != last)
	case abi.MatMul, abi.IntegerMatMul: // inputs 2 and 3 are zeros, laid out like 0 and 1
		if i%2 == 1 && axis == last {
			return v.Rank() - 1, true
		}
		return sameIf(axis != last-i%2)
	case abi.Attention:
		if i == 3 && axis == 2 {
			return 1, true
		}
		return sameIf(axis == 0 || i == 0 && axis == 1)
	}
	return -1, false
}
