package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// mergeViews shortens chains of views, so that patterns see through them and
// strides can express them.
func mergeViews(v *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case ir.Transpose:
		if is[ir.Transpose](v.Inputs[0]) {
			return v.Inputs[0].Transpose(op.Perm...)
		}
	case ir.Expand:
		if is[ir.Expand](v.Inputs[0]) {
			return v.Inputs[0].Inputs[0].Expand(v.Shape...)
		}
	case ir.Reshape:
		if is[ir.Reshape](v.Inputs[0]) {
			return v.Inputs[0].Reshape(v.Shape...)
		}
		return swapInPlaceOfFlattening(v)
	}
	return nil
}

// swapInPlaceOfFlattening finds how PyTorch's exporter swaps the last two axes of
// a tensor of unknown rank: flatten the others, transpose, and restore them.
func swapInPlaceOfFlattening(v *ir.Tensor) *ir.Tensor {
	swap, ok := v.Inputs[0].Op.(ir.Transpose)
	if !ok || !slices.Equal(swap.Perm, []int{0, 2, 1}) {
		return nil
	}
	flat := v.Inputs[0].Inputs[0]
	if !is[ir.Reshape](flat) || flat.Inputs[0].Rank() < 3 {
		return nil
	}
	x := flat.Inputs[0]
	swapped := x.MoveAxis(-1, -2)
	if !dim.Assume(slices.Concat(flat.Shape[1:], v.Shape), slices.Concat(x.Shape[x.Rank()-2:], swapped.Shape)) {
		return nil
	}
	return swapped
}
