package passes

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

// fuseAttention finds softmax(scale·q·kᵀ + mask)·v, with heads or without.
func fuseAttention(v *ir.Value) *ir.Value {
	if !is[abi.MatMul](v) || !v.DType.IsFloat() || v.Rank() > 4 || v.Rank() < 3 || v.Inputs[1].Rank() != v.Rank() {
		return nil
	}
	var m match
	var p abi.Attention
	weights := v.Inputs[0]
	if plain := m.withoutNaN(weights); plain != nil {
		weights, p.ZeroNaN = plain, true
	}
	scores, mask := m.unmasked(m.inputs(weights, abi.Softmax{})[0])
	q, kT, scale := m.scores(scores)
	values := m.peel(v.Inputs[1])
	if q == nil || q.Rank() != v.Rank() || kT.Rank() != v.Rank() || math.IsInf(scale, 0) || math.IsNaN(scale) ||
		!dim.Alike(q.Shape[:q.Rank()-1], v.Shape[:v.Rank()-1]) || !m.holds() {
		return nil
	}
	p.Scale = scale
	y := v.Graph.Attention(p, withHeads(q).Transpose(0, 2, 1, 3), withHeads(kT).Transpose(0, 3, 1, 2),
		withHeads(values).Transpose(0, 2, 1, 3), withHeads(mask))
	if v.Rank() == 3 {
		return y.Squeeze(2)
	}
	return y.Transpose(0, 2, 1, 3)
}

func withHeads(x *ir.Value) *ir.Value {
	if x != nil && x.Rank() == 3 {
		return x.Unsqueeze(1)
	}
	return x
}

// unmasked splits logits into scores and what is added to them, which may be nil.
func (m *match) unmasked(logits *ir.Value) (scores, mask *ir.Value) {
	terms := m.inputs(logits, abi.Binary{Func: abi.Add})
	for i := range 2 {
		if q, _, _ := new(match).scores(terms[i]); q != nil {
			return terms[i], terms[1-i]
		}
	}
	return logits, nil
}

// scores returns the parts of scale·q·kᵀ, wherever the scale is applied.
func (m *match) scores(v *ir.Value) (q, kT *ir.Value, scale float64) {
	product, scale := m.scaled(v)
	sides := m.inputs(product, abi.MatMul{})
	q, qScale := m.scaled(sides[0])
	kT, kScale := m.scaled(sides[1])
	return q, kT, scale * qScale * kScale
}

// withoutNaN returns x if v is x with zeros in place of NaNs.
func (m *match) withoutNaN(v *ir.Value) *ir.Value {
	choice := m.inputs(v, abi.Select{})
	pair := m.inputs(m.unary(choice[0], abi.Not), abi.Compare{Func: abi.Equal})
	x := m.peel(choice[2])
	if zero, ok := uniform(choice[1]); !ok || zero != 0 || pair[0] != x || pair[1] != x {
		return nil
	}
	return x
}
