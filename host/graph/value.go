package graph

import "github.com/tenon-runtime/tenon/host/tensor"

// Apply applies an operator, with its default attributes, to v and any other inputs.
func (v Value) Apply(op string, others ...Value) Value {
	return v.graph.Op(op, nil, append([]Value{v}, others...)...)
}

// Scalar returns the number x, in v's dtype.
func (v Value) Scalar(x float64) Value {
	t, _ := tensor.From([]float64{x}) // if this fails, Constant reports the nil
	defer t.Release()
	return v.graph.Constant(t).Apply("CastLike", v)
}

// Add returns v + w. Like all arithmetic, it broadcasts as numpy does.
func (v Value) Add(w Value) Value { return v.Apply("Add", w) }

// Sub returns v − w.
func (v Value) Sub(w Value) Value { return v.Apply("Sub", w) }

// Mul returns v · w, element by element.
func (v Value) Mul(w Value) Value { return v.Apply("Mul", w) }

// Div returns v / w.
func (v Value) Div(w Value) Value { return v.Apply("Div", w) }

// MatMul returns the matrix product of v and w.
func (v Value) MatMul(w Value) Value { return v.Apply("MatMul", w) }

// Sum adds along the given axes, or all if none is given. Like the other reductions
// it keeps them with size 1, so that the result broadcasts against v.
func (v Value) Sum(axes ...int) Value { return v.Apply("ReduceSum", v.graph.Ints(axes...)) }

// Mean averages along the given axes.
func (v Value) Mean(axes ...int) Value { return v.Apply("ReduceMean", v.graph.Ints(axes...)) }

// Min finds the least element along the given axes.
func (v Value) Min(axes ...int) Value { return v.Apply("ReduceMin", v.graph.Ints(axes...)) }

// Max finds the greatest element along the given axes.
func (v Value) Max(axes ...int) Value { return v.Apply("ReduceMax", v.graph.Ints(axes...)) }

// Reshape gives v another shape. One size may be [Any], and 0 keeps that axis's size.
func (v Value) Reshape(shape ...int) Value { return v.Apply("Reshape", v.graph.Ints(shape...)) }

// Squeeze removes the given axes, which have size 1.
func (v Value) Squeeze(axis int, more ...int) Value {
	return v.Apply("Squeeze", v.graph.Ints(append([]int{axis}, more...)...))
}

// Transpose has v's axis perm[i] as axis i. With no perm it reverses the axes.
func (v Value) Transpose(perm ...int) Value {
	if len(perm) == 0 {
		return v.Apply("Transpose")
	}
	return v.graph.Op("Transpose", Attributes{"perm": perm}, v)
}

// Cast converts v to another dtype.
func (v Value) Cast(dtype tensor.DType) Value { return v.graph.Op("Cast", Attributes{"to": dtype}, v) }
