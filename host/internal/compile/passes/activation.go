package passes

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// fuseActivation finds the activations that exporters spell out as x times a gate.
func fuseActivation(v *ir.Tensor) *ir.Tensor {
	if v.Op != (abi.Binary{Func: abi.Mul}) || !v.DType.IsFloat() {
		return nil
	}
	var m match
	scale, factors := m.factors(v)
	if len(factors) != 2 {
		return nil
	}
	for i, gate := range factors {
		if x, f, c := m.gate(gate); x == factors[1-i] && near(scale, c, v) && m.holds() {
			return x.Unary(f)
		}
	}
	return nil
}

// gate returns x, f and c if c·x·gate is f(x).
func (m *match) gate(gate *ir.Tensor) (x *ir.Tensor, f abi.Func, c float64) {
	if x := m.unary(gate, abi.Sigmoid); x != nil {
		return x, abi.Silu, 1
	}
	curve, one := m.offset(gate)
	if one != 1 {
		return nil, "", 0
	}
	if x, c := m.scaled(m.unary(curve, abi.Erf)); x != nil && near(c, 1/math.Sqrt2, x) {
		return x, abi.Gelu, 0.5
	}
	if sum, c := m.scaled(m.unary(curve, abi.Tanh)); sum != nil && near(c, math.Sqrt(2/math.Pi), sum) {
		return m.geluCubic(sum), abi.GeluTanh, 0.5
	}
	return nil, "", 0
}

// geluCubic returns x if v is x + 0.044715·x³.
func (m *match) geluCubic(v *ir.Tensor) *ir.Tensor {
	x, cube := m.binary(v, abi.Add)
	for range 2 {
		c, f := m.factors(cube)
		if x != nil && len(f) == 3 && f[0] == x && f[1] == x && f[2] == x && near(c, 0.044715, x) {
			return x
		}
		x, cube = cube, x
	}
	return nil
}
