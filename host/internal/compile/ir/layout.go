package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Layout is where a value's elements lie in those of a base, which is dense. It is
// [abi.Layout] with expressions.
type Layout struct {
	Base    *Tensor
	Offset  dim.Expr
	Dims    []dim.Expr
	Strides []dim.Expr
	// partial is set if the layout may skip or repeat elements of the base.
	partial bool
}

// Layout returns v's layout. It reports false if v reshapes a view in a way that
// strides cannot express, so that a copy is needed.
func (v *Tensor) Layout() (Layout, bool) {
	if !v.IsView() {
		return Layout{Base: v, Dims: v.Shape, Strides: denseStrides(v.Shape, dim.One)}, true
	}
	l, ok := v.Inputs[0].Layout()
	if !ok {
		return l, false
	}
	switch op := v.Op.(type) {
	case Reshape:
		l.Strides, ok = l.reshapedStrides(v.Shape)
	case Transpose:
		l.Strides = Permute(l.Strides, op.Perm)
	case Slice:
		stride := l.Strides[op.Axis]
		l.Offset = l.Offset.Add(op.Start.Mul(stride))
		l.Strides, l.partial = With(l.Strides, op.Axis, stride.Times(op.Step)), true
	case Expand:
		l.Strides, l.partial = l.expandedStrides(v.Shape), true
	}
	l.Dims = v.Shape
	return l, ok
}

func denseStrides(dims []dim.Expr, innermost dim.Expr) []dim.Expr {
	strides := make([]dim.Expr, len(dims))
	for axis, step := len(dims)-1, innermost; axis >= 0; axis-- {
		strides[axis], step = step, step.Mul(dims[axis])
	}
	return strides
}

func (l Layout) expandedStrides(shape []dim.Expr) []dim.Expr {
	added := len(shape) - len(l.Dims)
	strides := slices.Concat(make([]dim.Expr, added), l.Strides)
	for i, size := range l.Dims {
		if size != shape[added+i] {
			// This is 0 for a size of 1 and otherwise 1, so each run chooses.
			strides[added+i] = strides[added+i].Mul(size.Plus(-1).Min(dim.One))
		}
	}
	return strides
}

// run is adjacent axes that can be walked as one.
type run struct{ size, stride dim.Expr }

// runs returns the longest runs of the layout, innermost first.
func (l Layout) runs() []run {
	var runs []run
	for axis, size := range slices.Backward(l.Dims) {
		switch last := len(runs) - 1; {
		case size == dim.One:
		case last >= 0 && l.Strides[axis] == runs[last].stride.Mul(runs[last].size):
			runs[last].size = runs[last].size.Mul(size)
		default:
			runs = append(runs, run{size, l.Strides[axis]})
		}
	}
	return runs
}

// reshapedStrides shares the new axes out among the runs, if each run gets whole ones.
func (l Layout) reshapedStrides(shape []dim.Expr) ([]dim.Expr, bool) {
	runs := l.runs()
	if len(runs) == 0 {
		return denseStrides(shape, dim.One), true
	}
	var strides []dim.Expr
	for _, r := range runs[:len(runs)-1] {
		first, ok := suffixOfSize(shape, r.size)
		if !ok {
			return nil, false
		}
		strides, shape = append(denseStrides(shape[first:], r.stride), strides...), shape[:first]
	}
	return append(denseStrides(shape, runs[len(runs)-1].stride), strides...), true
}

// suffixOfSize finds the last axes of a shape whose sizes multiply to size: by
// algebra if it can, and otherwise with a guard.
func suffixOfSize(shape []dim.Expr, size dim.Expr) (first int, ok bool) {
	for _, guarded := range []bool{false, true} {
		for first := len(shape) - 1; first >= 0; first-- {
			product := dim.Product(shape[first:])
			if product == size || guarded && size.Hint() > 1 && dim.Assume([]dim.Expr{product}, []dim.Expr{size}) {
				return first, true
			}
		}
	}
	return 0, false
}

// IsDense reports whether the elements lie side by side in row-major order.
func (l Layout) IsDense() bool {
	runs := l.runs()
	return len(runs) == 0 || len(runs) == 1 && runs[0].stride == dim.One
}

// IsWhole reports whether the layout is all of its base, in order.
func (l Layout) IsWhole() bool { return !l.partial && l.IsDense() }

// Fixed returns the layout as numbers if no run can change it, and otherwise nil.
func (l Layout) Fixed() *abi.Layout {
	offset, fixedOffset := l.Offset.Constant()
	dims, fixedDims := dim.Constants(l.Dims)
	strides, fixedStrides := dim.Constants(l.Strides)
	if !fixedOffset || !fixedDims || !fixedStrides {
		return nil
	}
	return &abi.Layout{Offset: offset, Dims: dims, Strides: strides}
}
