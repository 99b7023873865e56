package passes

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// match takes a pattern apart. Its methods return nil for a part that is not there,
// and take nil, so a pattern reads straight down and is tested once at its end.
//
// Two sizes that come from different inputs are different symbols, so there is an
// Expand between most operations, though it seldom repeats anything. A match looks
// through those, and guards that they stay idle only if the whole pattern is found.
type match struct{ from, to []dim.Expr }

// holds guards what the match has looked through.
func (m *match) holds() bool { return dim.Assume(m.from, m.to) }

// assume makes the match depend on two shapes being equal.
func (m *match) assume(a, b []dim.Expr) { m.from, m.to = append(m.from, a...), append(m.to, b...) }

// peel looks through an Expand that repeats nothing for the inputs at hand.
func (m *match) peel(v *ir.Tensor) *ir.Tensor {
	if !is[ir.Expand](v) || !dim.Alike(v.Shape, v.Inputs[0].Shape) {
		return v
	}
	m.assume(v.Inputs[0].Shape, v.Shape)
	return v.Inputs[0]
}

// inputs returns the inputs of v if it is the given primitive, and otherwise nils.
func (m *match) inputs(v *ir.Tensor, p abi.Primitive) (inputs [3]*ir.Tensor) {
	if v = m.peel(v); v != nil && v.Op == p && len(v.Epilogue) == 0 {
		copy(inputs[:], v.Inputs)
	}
	return inputs
}

// unary returns x if v is f(x).
func (m *match) unary(v *ir.Tensor, f abi.Func) *ir.Tensor {
	return m.peel(m.inputs(v, abi.Unary{Func: f})[0])
}

// binary returns a and b if v is f(a, b).
func (m *match) binary(v *ir.Tensor, f abi.Func) (a, b *ir.Tensor) {
	inputs := m.inputs(v, abi.Binary{Func: f})
	return m.peel(inputs[0]), m.peel(inputs[1])
}

// offset returns x and c if v is x + c, for a constant scalar c.
func (m *match) offset(v *ir.Tensor) (x *ir.Tensor, c float64) {
	a, b := m.binary(v, abi.Add)
	for range 2 {
		if c, ok := uniform(b); ok {
			return a, c
		}
		a, b = b, a
	}
	return nil, 0
}

// factors returns v as a constant times a product of other values.
func (m *match) factors(v *ir.Tensor) (scale float64, factors []*ir.Tensor) {
	const most = 4 // bounds the walk, since a value can be both sides of a product
	scale = 1
	for pending := []*ir.Tensor{v}; len(pending) > 0; pending = pending[1:] {
		v := m.peel(pending[0])
		if c, ok := uniform(v); ok {
			scale *= c
		} else if a, b := m.binary(v, abi.Mul); a != nil && len(pending)+len(factors) <= most {
			pending = append(pending, a, b)
		} else if a, c := m.quotient(v); a != nil {
			pending, scale = append(pending, a), scale/c
		} else {
			factors = append(factors, v)
		}
	}
	return scale, factors
}

// scaled returns x and c if v is c·x, for a constant scalar c that may be 1.
func (m *match) scaled(v *ir.Tensor) (x *ir.Tensor, c float64) {
	if scale, factors := m.factors(v); len(factors) == 1 {
		return factors[0], scale
	}
	return m.peel(v), 1
}

// quotient returns x and c if v is x / c, for a constant scalar c.
func (m *match) quotient(v *ir.Tensor) (x *ir.Tensor, c float64) {
	a, b := m.binary(v, abi.Div)
	if c, ok := uniform(b); ok {
		return a, c
	}
	return nil, 0
}

func is[Op any](v *ir.Tensor) bool {
	if v == nil {
		return false
	}
	_, ok := v.Op.(Op)
	return ok
}

// unexpanded returns what v broadcasts, or v.
func unexpanded(v *ir.Tensor) *ir.Tensor {
	if is[ir.Expand](v) {
		return v.Inputs[0]
	}
	return v
}

func uniform(v *ir.Tensor) (float64, bool) {
	if v == nil {
		return 0, false
	}
	return v.Uniform()
}

// near reports whether a constant of v's dtype is want, as exporters round it.
func near(got, want float64, v *ir.Tensor) bool {
	tolerance := 1e-6
	if v.DType.Bits() < 32 {
		tolerance = 4e-3
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}
