package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// rotateByStrides finds the term [−x₂, x₁]·sin of a rotary embedding. It swaps the
// halves with a negative stride and moves the sign to the sines, which all the layers
// share, so nothing is copied.
func rotateByStrides(v *ir.Tensor) *ir.Tensor {
	if v.Op != (abi.Binary{Func: abi.Mul}) || !v.DType.IsFloat() {
		return nil
	}
	for side, rotated := range v.Inputs {
		var m match
		x, sines := m.halfRotated(rotated), unexpanded(v.Inputs[1-side])
		if x == nil || sines.Rank() == 0 || sines.Dim(-1) != x.Dim(-1) || !m.holds() {
			continue
		}
		swapped := inHalves(x).Slice(-2, dim.One, dim.Const(2), -1)
		signed := inHalves(sines).Mul(v.Graph.Floats(v.DType, -1, 1).Unsqueeze(1))
		return swapped.Mul(signed.Expand(swapped.Shape...)).Reshape(v.Shape...)
	}
	return nil
}

// halfRotated returns x if v is its second half negated and then its first half.
func (m *match) halfRotated(v *ir.Tensor) *ir.Tensor {
	last := v.Rank() - 1
	if v = m.peel(v); v.Op != (ir.Concat{Axis: last}) || len(v.Inputs) != 2 {
		return nil
	}
	first, second := v.Inputs[1], m.unary(v.Inputs[0], abi.Neg)
	if !is[ir.Slice](first) || !is[ir.Slice](second) {
		return nil
	}
	x, half := first.Inputs[0], first.Dim(-1)
	if first.Op != (ir.Slice{Axis: last, Step: 1}) || second.Op != (ir.Slice{Axis: last, Step: 1, Start: half}) ||
		second.Inputs[0] != x || second.Dim(-1) != half || x.Dim(-1) != half.Times(2) {
		return nil
	}
	return x
}

func inHalves(x *ir.Tensor) *ir.Tensor {
	two := dim.Const(2)
	return x.Reshape(append(slices.Clone(x.Shape[:x.Rank()-1]), two, x.Dim(-1).Div(two))...)
}
