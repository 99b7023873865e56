package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Reverse returns v with one axis backwards.
func (v *Tensor) Reverse(axis int) *Tensor {
	return v.Slice(axis, v.Dim(axis).Plus(-1).Max(dim.Zero), v.Dim(axis), -1)
}

// Accumulate folds along an axis, and keeps every partial result.
func (v *Tensor) Accumulate(f abi.Func, axis int) *Tensor {
	v.mustBeNumeric()
	return v.Graph.Apply(abi.Accumulate{Func: f, Axis: v.Axis(axis)}, v.DType, v.Shape, v)
}

// ArgSort returns the first k of the indices that would sort v along an axis.
func (v *Tensor) ArgSort(axis int, k dim.Expr, descending bool) *Tensor {
	v.mustBeNumeric()
	if k.Less(dim.Zero) || v.Dim(axis).Less(k) {
		Fail("cannot choose %v of the %v elements along axis %d of %v", k, v.Dim(axis), axis, v)
	}
	x := v.MoveAxis(axis, -1)
	return v.Graph.Apply(abi.ArgSort{Descending: descending}, abi.Int64, With(x.Shape, x.Rank()-1, k), x).MoveAxis(-1, axis)
}
