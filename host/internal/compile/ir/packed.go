package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// PackedAttention applies [abi.PackedAttention] to q [T, H, D], k [T, G, D] and
// v [T, G, E]. bias is nil or [H, 2R+1].
func (g *Graph) PackedAttention(p abi.PackedAttention, q, k, v, offsets, bias *Tensor) *Tensor {
	SameDType(q, k, v)
	if q.Rank() != 3 || k.Rank() != 3 || v.Rank() != 3 ||
		!q.Dim(0).Is(k.Dim(0)) || !q.Dim(0).Is(v.Dim(0)) || !q.Dim(2).Is(k.Dim(2)) || !k.Dim(1).Is(v.Dim(1)) ||
		k.Dim(1).Is(dim.Zero) || !q.Dim(1).Mod(k.Dim(1)).Is(dim.Zero) {
		Fail("queries %v, keys %v and values %v do not fit", q, k, v)
	}
	inputs := []*Tensor{q, k, v, offsets.asRowOffsets()}
	if p.Biased = bias != nil; p.Biased {
		inputs = append(inputs, bias.asBiasFor(q))
	}
	return g.Apply(p, q.DType, With(q.Shape, 2, v.Dim(2)), inputs...)
}

// ReduceRows applies [abi.ReduceRows] to v [T, D].
func (v *Tensor) ReduceRows(f abi.Func, offsets *Tensor) *Tensor {
	if v.Rank() != 2 {
		Fail("expected a matrix of tokens, got %v", v)
	}
	offsets = offsets.asRowOffsets()
	return v.Graph.Apply(abi.ReduceRows{Func: f}, v.DType, With(v.Shape, 0, offsets.Dim(0).Plus(-1)), v, offsets)
}

func (v *Tensor) asRowOffsets() *Tensor {
	if v.Rank() != 1 || v.Dim(0).Less(dim.One) {
		Fail("expected a list of row offsets, one more than the rows, got %v", v)
	}
	return v.AsIndices()
}

func (v *Tensor) asBiasFor(q *Tensor) *Tensor {
	SameDType(q, v)
	if v.Rank() != 2 || !v.Dim(0).Is(q.Dim(1)) || !v.Dim(1).Mod(dim.Const(2)).Is(dim.One) {
		Fail("expected a bias with a row of odd length for each head of %v, got %v", q, v)
	}
	return v
}
