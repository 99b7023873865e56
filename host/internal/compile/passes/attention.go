package passes

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// fuseAttention finds softmax(scale·q·kᵀ + mask)·v, with heads or without.
func fuseAttention(v *ir.Tensor) *ir.Tensor {
	if !is[abi.MatMul](v) || !v.DType.IsFloat() || v.Rank() < 3 || v.Inputs[1].Rank() != v.Rank() {
		return nil
	}
	var m match
	var p abi.Attention
	weights := m.regrouped(v.Inputs[0])
	if plain := m.withoutNaN(weights); plain != nil {
		weights, p.ZeroNaN = plain, true
	}
	l := m.logits(m.inputs(weights, abi.Softmax{})[0], 0)
	values := m.peel(v.Inputs[1])
	if l == nil || math.IsInf(l.scale, 0) || math.IsNaN(l.scale) || !m.holds() {
		return nil
	}
	p.Scale = l.scale
	heads := batchAndHeads(l.mask, l.q, v)
	if heads[1].Is(dim.Zero) {
		return nil // no heads cannot be shared out in groups
	}
	split := func(x *ir.Tensor) *ir.Tensor { return x.Reshape(heads[0], heads[1], x.Dim(-2), x.Dim(-1)) }
	if l.mask != nil {
		l.mask = split(l.mask)
	}
	k, values := sharedHeads(split(l.kT.MoveAxis(-1, -2)), split(values))
	swap := []int{0, 2, 1, 3}
	q := l.q.Reshape(heads[0], heads[1], v.Dim(-2), l.q.Dim(-1)) // in the result's own sizes, or that would be copied
	y := v.Graph.Attention(p, q.Transpose(swap...), k.Transpose(swap...), values.Transpose(swap...), l.mask)
	return y.Transpose(swap...).Reshape(v.Shape...)
}

// batchAndHeads divides the leading axes of some matrices in two. Many models merge
// batch and heads for their products, and dividing them as they were saves copies.
func batchAndHeads(matrices ...*ir.Tensor) []dim.Expr {
	for _, x := range matrices {
		if x != nil && x.Rank() != 4 && regroups(x) {
			x = x.Inputs[0]
		}
		if x != nil && x.Rank() == 4 {
			return x.Shape[:2]
		}
	}
	x := matrices[len(matrices)-1]
	return []dim.Expr{dim.Product(x.Shape[:x.Rank()-3]), x.Dim(-3)}
}

// regroups reports whether v reshapes only the leading axes of a stack of matrices.
func regroups(v *ir.Tensor) bool {
	return is[ir.Reshape](v) && v.Rank() >= 3 && v.Inputs[0].Rank() >= 3 &&
		dim.Alike(v.Shape[v.Rank()-2:], v.Inputs[0].Shape[v.Inputs[0].Rank()-2:])
}

// regrouped looks through such a reshape.
func (m *match) regrouped(v *ir.Tensor) *ir.Tensor {
	if v = m.peel(v); !regroups(v) {
		return v
	}
	x := v.Inputs[0]
	m.assume(v.Shape[v.Rank()-2:], x.Shape[x.Rank()-2:])
	return x
}

// withoutNaN returns x if v is x with zeros in place of NaNs.
func (m *match) withoutNaN(v *ir.Tensor) *ir.Tensor {
	choice := m.inputs(v, abi.Select{})
	pair := m.inputs(m.unary(choice[0], abi.Not), abi.Compare{Func: abi.Equal})
	x := m.peel(choice[2])
	if zero, ok := uniform(choice[1]); !ok || zero != 0 || pair[0] != x || pair[1] != x {
		return nil
	}
	return x
}

// sharedHeads undoes the repeating of keys and values [B, H, S, D] for each head of a
// group, since the primitive reads them in place.
func sharedHeads(k, v *ir.Tensor) (*ir.Tensor, *ir.Tensor) {
	var m match
	if k, v := m.unrepeated(k), m.unrepeated(v); k != nil && v != nil && k.Dim(1) == v.Dim(1) && m.holds() {
		return k, v
	}
	return k, v
}

// unrepeated returns x [B, G, S, D] if v has each of its heads several times in a row.
func (m *match) unrepeated(v *ir.Tensor) *ir.Tensor {
	if !is[ir.Reshape](v) || !is[ir.Expand](v.Inputs[0]) {
		return nil
	}
	x := v.Inputs[0].Inputs[0]
	if x.Rank() != 5 || v.Inputs[0].Rank() != 5 || x.Dim(2) != dim.One {
		return nil
	}
	x = x.Squeeze(2)
	repeated := slices.Delete(slices.Clone(v.Inputs[0].Shape), 2, 3)
	m.assume(slices.Concat(repeated, ir.With(v.Shape, 1, x.Dim(1))), slices.Concat(x.Shape, x.Shape))
	return x
}
