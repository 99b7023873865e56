package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Scatter returns v with updates stored where GatherElements would read them. f, if
// not empty, joins each to what is there.
func (v *Tensor) Scatter(f abi.Func, axis int, indices, updates *Tensor) *Tensor {
	axis = v.Axis(axis)
	SameDType(v, updates)
	if f != "" {
		v.mustBeNumeric()
	}
	if !slices.EqualFunc(indices.Shape, updates.Shape, dim.Expr.Is) {
		Fail("expected indices and updates of one shape, got %v and %v", indices, updates)
	}
	v.mustFitIndices(axis, indices)
	return v.Graph.Apply(abi.Scatter{Axis: axis, Func: f}, v.DType, v.Shape, v, indices.AsIndices(), updates)
}

// mustFitIndices fails unless indices can point to single elements along an axis. v
// must also have somewhere to point to: no kernel runs for an empty result.
func (v *Tensor) mustFitIndices(axis int, indices *Tensor) {
	fits := indices.Rank() == v.Rank()
	for k := 0; fits && k < v.Rank(); k++ {
		fits = k == axis || !v.Shape[k].Less(indices.Shape[k])
	}
	if !fits || v.Shape[axis].Is(dim.Zero) && !indices.Len().Is(dim.Zero) {
		Fail("indices %v do not fit %v along axis %d", indices, v, axis)
	}
}
