package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// The views: other ways to index the elements of their one input.
type (
	// Reshape has the same elements in the same order.
	Reshape struct{}
	// Transpose has axis Perm[i] of its input as axis i.
	Transpose struct{ Perm []int }
	// Slice takes every Step-th element along Axis, from Start.
	Slice struct {
		Axis, Step int
		Start      dim.Expr
	}
	// Expand repeats axes of size 1, and may add axes in front.
	Expand struct{}
	// Mark is its input, under the name that one job of a plan hands it on by. No
	// pass looks through it, so jobs stay apart.
	Mark struct {
		Name string
		// Borrowed is set for an input of the plan, which is its caller's to free.
		Borrowed bool
	}
)

// IsView reports whether v has no elements of its own.
func (v *Tensor) IsView() bool {
	switch v.Op.(type) {
	case Reshape, Transpose, Slice, Expand, Mark:
		return true
	}
	return false
}

// Base returns the value whose elements v is a view of, or v itself.
func (v *Tensor) Base() *Tensor {
	for v.IsView() {
		v = v.Inputs[0]
	}
	return v
}

func (v *Tensor) view(op any, shape []dim.Expr) *Tensor {
	return v.Graph.Add(Tensor{Op: op, Inputs: []*Tensor{v}, DType: v.DType, Shape: slices.Clone(shape)})
}

// Mark names v as a tensor of the plan.
func (v *Tensor) Mark(m Mark) *Tensor {
	mark := v.Graph.keep(v.Graph.newValue(Tensor{Op: m, Inputs: []*Tensor{v}, DType: v.DType, Shape: v.Shape}))
	mark.elements = v.elements
	v.Graph.Marks = append(v.Graph.Marks, mark)
	return mark
}

// Reshape returns v with another shape of as many elements.
func (v *Tensor) Reshape(shape ...dim.Expr) *Tensor {
	for _, size := range shape {
		if size.Less(dim.Zero) {
			Fail("cannot reshape %v to %v", v, shape)
		}
	}
	if !v.Len().Is(dim.Product(shape)) {
		Fail("cannot reshape %v to %v", v, shape)
	}
	if _, ok := v.Op.(Reshape); ok {
		v = v.Inputs[0]
	}
	if slices.Equal(v.Shape, shape) {
		return v
	}
	reshaped := v.view(Reshape{}, shape)
	// Known elements stay known only where strides can find them.
	if _, fixed := dim.Constants(shape); fixed && v.IsView() && v.known() && !reshaped.known() {
		return v.Copy().Reshape(shape...)
	}
	return reshaped
}

// known reports whether v is a constant, or its elements follow from shapes.
func (v *Tensor) known() bool {
	return v.IsConstant() || v.elements != nil
}

// Unsqueeze adds an axis of size 1, which is the given axis of the result.
func (v *Tensor) Unsqueeze(axis int) *Tensor {
	if axis < 0 {
		axis += v.Rank() + 1
	}
	return v.Reshape(slices.Insert(slices.Clone(v.Shape), axis, dim.One)...)
}

// Squeeze removes axes, which must have size 1.
func (v *Tensor) Squeeze(axes ...int) *Tensor {
	removed := make([]bool, v.Rank())
	for _, axis := range axes {
		removed[v.Axis(axis)] = true
		if !v.Dim(axis).Is(dim.One) {
			Fail("cannot squeeze axis %d of %v", axis, v)
		}
	}
	var shape []dim.Expr
	for axis, size := range v.Shape {
		if !removed[axis] {
			shape = append(shape, size)
		}
	}
	return v.Reshape(shape...)
}

// Transpose returns v with its axis perm[i] as axis i.
func (v *Tensor) Transpose(perm ...int) *Tensor {
	if !slices.Equal(slices.Sorted(slices.Values(perm)), Axes(v.Rank())) {
		Fail("%v is not a permutation of the axes of %v", perm, v)
	}
	if inner, ok := v.Op.(Transpose); ok {
		v, perm = v.Inputs[0], Permute(inner.Perm, perm)
	}
	if slices.IsSorted(perm) {
		return v
	}
	return v.view(Transpose{slices.Clone(perm)}, Permute(v.Shape, perm))
}

// MoveAxis returns v with one axis at another place, and the rest in their order.
func (v *Tensor) MoveAxis(from, to int) *Tensor {
	from, to = v.Axis(from), v.Axis(to)
	return v.Transpose(slices.Insert(slices.Delete(Axes(v.Rank()), from, from+1), to, from)...)
}

// Slice returns count elements along an axis, from start and step apart. The caller
// sees to it that they exist.
func (v *Tensor) Slice(axis int, start, count dim.Expr, step int) *Tensor {
	axis = v.Axis(axis)
	if start == dim.Zero && step == 1 && count == v.Shape[axis] {
		return v
	}
	return v.view(Slice{axis, step, start}, With(v.Shape, axis, count))
}

// Range returns the elements along an axis from one index up to another.
func (v *Tensor) Range(axis int, from, to dim.Expr) *Tensor {
	if from.Less(dim.Zero) || to.Less(from) || v.Dim(axis).Less(to) {
		Fail("axis %d of %v has no range from %v to %v", axis, v, from, to)
	}
	return v.Slice(axis, from, to.Sub(from), 1)
}

// Expand broadcasts v to a shape.
func (v *Tensor) Expand(shape ...dim.Expr) *Tensor {
	if slices.Equal(v.Shape, shape) {
		return v
	}
	joint := BroadcastShapes(v.Shape, shape)
	if !slices.EqualFunc(joint, shape, dim.Expr.Is) {
		Fail("cannot broadcast %v to %v", v, shape)
	}
	if _, ok := v.Op.(Expand); ok {
		v = v.Inputs[0]
	}
	return v.view(Expand{}, shape)
}

// BroadcastShapes returns the shape that two shapes broadcast to.
func BroadcastShapes(a, b []dim.Expr) []dim.Expr {
	long, short := a, b
	if len(long) < len(short) {
		long, short = b, a
	}
	joint := slices.Clone(long)
	for i, size := range short {
		axis := len(long) - len(short) + i
		var ok bool
		if joint[axis], ok = dim.Broadcast(long[axis], size); !ok {
			Fail("shapes %v and %v do not broadcast", a, b)
		}
	}
	return joint
}

// Axes returns 0, 1, … up to but not including rank.
func Axes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// Permute returns a list with item perm[i] as item i.
func Permute[T any](list []T, perm []int) []T {
	permuted := make([]T, len(perm))
	for i, from := range perm {
		permuted[i] = list[from]
	}
	return permuted
}

// With returns a copy of a shape with one size changed.
func With(shape []dim.Expr, axis int, size dim.Expr) []dim.Expr {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}
