package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Reduce folds the given axes, which keep size 1.
func (v *Tensor) Reduce(f abi.Func, axes ...int) *Tensor {
	v.mustBeNumeric()
	reduced := make([]bool, v.Rank())
	for _, axis := range axes {
		reduced[v.Axis(axis)] = true
	}
	// The primitive takes adjacent axes.
	for last := v.Rank() - 1; last >= 0; last-- {
		if !reduced[last] {
			continue
		}
		shape, first := slices.Clone(v.Shape), last+1
		for ; first > 0 && reduced[first-1]; first-- {
			shape[first-1] = dim.One
		}
		v, last = v.Graph.Apply(abi.Reduce{Func: f, First: first, Last: last}, v.DType, shape, v), first
	}
	return v
}

// Softmax normalises exponentials along an axis.
func (v *Tensor) Softmax(axis int) *Tensor {
	x := v.MoveAxis(axis, -1)
	return v.Graph.Apply(abi.Softmax{}, x.DType, x.Shape, x).MoveAxis(-1, axis)
}

// Normalize standardises v over all its axes from the given one on.
func (v *Tensor) Normalize(from int, p abi.Normalize) *Tensor {
	from = v.Axis(from)
	rows := v.Reshape(append(slices.Clone(v.Shape[:from]), dim.Product(v.Shape[from:]))...)
	return v.Graph.Apply(p, v.DType, rows.Shape, rows).Reshape(v.Shape...)
}
