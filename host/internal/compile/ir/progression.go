package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// countsUp reports whether v's elements are 0, 1, 2 and so on, in row-major order, whatever its
// sizes are. Exporters write mask[rows, columns] as a gather from the flattened mask by such
// indices. That is only a reshape, and package rows must see it as one.
func (v *Tensor) countsUp() bool {
	steps, ok := v.progression(longestProgression)
	for axis := 0; ok && axis < len(steps); axis++ {
		ok = v.Shape[axis] == dim.One || steps[axis] == dim.Product(v.Shape[axis+1:])
	}
	return ok
}

// longestProgression bounds the depth of the search, which forks at each sum.
const longestProgression = 12

// progression returns what v grows by along each axis, if it starts at 0 and grows evenly.
func (v *Tensor) progression(depth int) (steps []dim.Expr, ok bool) {
	if depth == 0 || v.DType != abi.Int64 {
		return nil, false
	}
	steps = slices.Repeat([]dim.Expr{dim.Zero}, v.Rank())
	switch op := v.Op.(type) {
	case abi.Iota:
		return []dim.Expr{dim.One}, true
	case Reshape, Expand:
		from, ok := v.Inputs[0].progression(depth - 1)
		return steps, ok && v.carrySteps(steps, from)
	case abi.Binary:
		for i, in := range v.Inputs {
			own, ok := in.progression(depth - 1)
			factor := v.Inputs[1-i].scalar()
			switch {
			case ok && op.Func == abi.Mul && factor != nil:
				for axis := range steps {
					steps[axis] = own[axis].Mul(*factor)
				}
				return steps, true
			case ok && op.Func == abi.Add:
				for axis := range steps {
					steps[axis] = steps[axis].Add(own[axis])
				}
			case op.Func != abi.Mul:
				return nil, false
			}
		}
		return steps, op.Func == abi.Add
	}
	only := v.scalar()
	return steps, only != nil && *only == dim.Zero
}

// carrySteps moves the steps of an input to the axes of its broadcast, or of a reshape that
// only adds and removes axes of 1. It reports false for any other reshape.
func (v *Tensor) carrySteps(steps, from []dim.Expr) bool {
	shape := v.Inputs[0].Shape
	_, broadcasts := v.Op.(Expand)
	next := 0
	for i, size := range shape {
		if size == dim.One {
			continue
		}
		if broadcasts {
			next = i + v.Rank() - len(shape)
		}
		for !broadcasts && next < v.Rank() && v.Shape[next] == dim.One {
			next++
		}
		if next == v.Rank() || v.Shape[next] != size {
			return false
		}
		steps[next], next = from[i], next+1
	}
	return true
}

// scalar returns the one element that v repeats, or nil if it has more or only a run can tell.
func (v *Tensor) scalar() *dim.Expr {
	if x, ok := v.Uniform(); ok && float64(int32(x)) == x {
		return new(dim.Const(int(x)))
	}
	if len(v.elements) == 1 {
		return &v.elements[0]
	}
	if _, broadcasts := v.Op.(Expand); broadcasts {
		return v.Inputs[0].scalar()
	}
	return nil
}
