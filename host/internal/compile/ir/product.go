package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// MatMul multiplies matrices as numpy does: it broadcasts the leading axes, and
// takes a vector as one row on the left or one column on the right.
func (v *Tensor) MatMul(w *Tensor) *Tensor {
	v.mustBeNumeric()
	SameDType(v, w)
	if v.Rank() == 0 || w.Rank() == 0 || !v.Dim(-1).Is(w.Shape[max(w.Rank()-2, 0)]) {
		Fail("cannot multiply %v by %v", v, w)
	}
	switch {
	case w.Rank() == 1:
		return v.MatMul(w.Unsqueeze(1)).Squeeze(-1)
	case v.Rank() == 1:
		return v.Unsqueeze(0).MatMul(w).Squeeze(-2)
	}
	batch := BroadcastShapes(v.Shape[:v.Rank()-2], w.Shape[:w.Rank()-2])
	batched := func(rows, columns dim.Expr) []dim.Expr { return append(slices.Clone(batch), rows, columns) }
	v = v.Expand(batched(v.Dim(-2), v.Dim(-1))...)
	if w.Rank() > 2 {
		w = w.Expand(batched(w.Dim(-2), w.Dim(-1))...)
	}
	return v.Graph.Apply(abi.MatMul{}, v.DType, batched(v.Dim(-2), w.Dim(-1)), v, w)
}

// Attention applies [abi.Attention] to q [B, Sq, H, D], k [B, Sk, G, D] and
// v [B, Sk, G, E]. mask, which may be nil, is broadcast to [B, H, Sq, Sk].
func (g *Graph) Attention(p abi.Attention, q, k, v, mask *Tensor) *Tensor {
	SameDType(q, k, v)
	if q.Rank() != 4 || k.Rank() != 4 || v.Rank() != 4 ||
		!slices.EqualFunc(k.Shape[:3], v.Shape[:3], dim.Expr.Is) || !q.Dim(0).Is(k.Dim(0)) || !q.Dim(3).Is(k.Dim(3)) ||
		!q.Dim(2).Mod(k.Dim(2)).Is(dim.Zero) {
		Fail("queries %v, keys %v and values %v do not fit", q, k, v)
	}
	inputs := []*Tensor{q, k, v}
	if p.Masked = mask != nil; p.Masked {
		SameDType(q, mask)
		inputs = append(inputs, mask.Expand(q.Dim(0), q.Dim(2), q.Dim(1), k.Dim(1)))
	}
	return g.Apply(p, q.DType, With(q.Shape, 3, v.Dim(3)), inputs...)
}
