package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Unary applies a function of one argument.
func (v *Tensor) Unary(f abi.Func) *Tensor {
	v.mustBeNumeric()
	return v.Graph.Apply(abi.Unary{Func: f}, v.DType, v.Shape, v)
}

// Binary applies a function of two arguments, which it broadcasts.
func (v *Tensor) Binary(f abi.Func, w *Tensor) *Tensor {
	v.mustBeNumeric()
	SameDType(v, w)
	shape, inputs := broadcast(v, w)
	return v.Graph.Apply(abi.Binary{Func: f}, v.DType, shape, inputs...)
}

// Add returns v + w.
func (v *Tensor) Add(w *Tensor) *Tensor { return v.Binary(abi.Add, w) }

// Sub returns v − w.
func (v *Tensor) Sub(w *Tensor) *Tensor { return v.Binary(abi.Sub, w) }

// Mul returns v · w.
func (v *Tensor) Mul(w *Tensor) *Tensor { return v.Binary(abi.Mul, w) }

// Div returns v / w.
func (v *Tensor) Div(w *Tensor) *Tensor { return v.Binary(abi.Div, w) }

// Min returns the lesser of v and w.
func (v *Tensor) Min(w *Tensor) *Tensor { return v.Binary(abi.Min, w) }

// Max returns the greater of v and w.
func (v *Tensor) Max(w *Tensor) *Tensor { return v.Binary(abi.Max, w) }

// Plus returns v + x.
func (v *Tensor) Plus(x float64) *Tensor { return v.Add(v.Like(x)) }

// Times returns v · x.
func (v *Tensor) Times(x float64) *Tensor {
	if x == 1 {
		return v
	}
	return v.Mul(v.Like(x))
}

// Compare applies a predicate to two values, which it broadcasts.
func (v *Tensor) Compare(f abi.Func, w *Tensor) *Tensor {
	if f != abi.Equal {
		v.mustBeNumeric()
	}
	SameDType(v, w)
	shape, inputs := broadcast(v, w)
	return v.Graph.Apply(abi.Compare{Func: f}, abi.Bool, shape, inputs...)
}

// Less returns v < w.
func (v *Tensor) Less(w *Tensor) *Tensor { return v.Compare(abi.Less, w) }

// Equal returns v = w.
func (v *Tensor) Equal(w *Tensor) *Tensor { return v.Compare(abi.Equal, w) }

// Select picks a where the condition v holds and b elsewhere, broadcasting all three.
func (v *Tensor) Select(a, b *Tensor) *Tensor {
	if v.DType != abi.Bool {
		Fail("expected a condition of bool, got %v", v)
	}
	SameDType(a, b)
	shape, inputs := broadcast(v, a, b)
	return v.Graph.Apply(abi.Select{}, a.DType, shape, inputs...)
}

// Cast converts v to a numeric dtype.
func (v *Tensor) Cast(dtype abi.DType) *Tensor {
	if v.DType == dtype {
		return v
	}
	if !dtype.Valid() || v.DType == abi.String || dtype == abi.String {
		Unsupported("cannot cast %v to %v", v.DType, dtype)
	}
	return v.Graph.Apply(abi.Cast{}, dtype, v.Shape, v)
}

func broadcast(values ...*Tensor) (shape []dim.Expr, expanded []*Tensor) {
	for _, v := range values {
		shape = BroadcastShapes(shape, v.Shape)
	}
	for _, v := range values {
		expanded = append(expanded, v.Expand(shape...))
	}
	return shape, expanded
}

// SameDType fails unless all the values have one dtype.
func SameDType(values ...*Tensor) {
	for _, v := range values[1:] {
		if v.DType != values[0].DType {
			Fail("expected one dtype, got %v and %v", values[0], v)
		}
	}
}

// mustBeNumeric stops arithmetic on the keys of strings.
func (v *Tensor) mustBeNumeric() {
	if v.DType == abi.String {
		Fail("expected numbers, got %v", v)
	}
}
