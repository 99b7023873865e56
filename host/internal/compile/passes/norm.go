package passes

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// fuseNorm finds a layer norm or an RMS norm that is spelled out, as in every export
// before opset 17.
func fuseNorm(v *ir.Tensor) *ir.Tensor {
	if !v.DType.IsFloat() || !is[abi.Binary](v) || v.Rank() == 0 {
		return nil
	}
	var m match
	centred, deviation := m.ratio(v)
	variance, epsilon := m.offset(m.unary(deviation, abi.Sqrt))
	a, b := m.binary(m.rowMean(variance), abi.Mul)
	if centred == nil || a != centred || b != centred || !(epsilon >= 0 && epsilon <= 1) || !m.holds() {
		return nil
	}
	if x, mean := m.binary(centred, abi.Sub); x != nil && m.rowMean(unexpanded(mean)) == x && m.holds() {
		return x.Normalize(-1, abi.Normalize{Epsilon: epsilon})
	}
	return centred.Normalize(-1, abi.Normalize{Epsilon: epsilon, RMS: true})
}

// ratio returns a and b if v is a / b or a · (1 / b), where b is broadcast.
func (m *match) ratio(v *ir.Tensor) (a, b *ir.Tensor) {
	if a, b = m.binary(v, abi.Div); a != nil {
		return a, unexpanded(b)
	}
	a, inverse := m.binary(v, abi.Mul)
	for range 2 {
		if b = m.unary(unexpanded(inverse), abi.Reciprocal); b != nil {
			return a, b
		}
		one, b := m.binary(unexpanded(inverse), abi.Div)
		if c, _ := uniform(one); c == 1 {
			return a, b
		}
		a, inverse = inverse, a
	}
	return nil, nil
}

// rowMean returns x if v is its mean along the last axis.
func (m *match) rowMean(v *ir.Tensor) *ir.Tensor {
	if v == nil {
		return nil
	}
	if wide := m.inputs(v, abi.Cast{})[0]; wide != nil && ir.IsHalf(v.DType) { // how 16-bit floats are summed
		if x := m.peel(m.inputs(m.rowMean(wide), abi.Cast{})[0]); x != nil && x.DType == v.DType && wide.DType == abi.Float32 {
			return x
		}
		return nil
	}
	return m.peel(m.inputs(v, abi.Reduce{Func: abi.Mean, First: v.Rank() - 1, Last: v.Rank() - 1})[0])
}
