package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Rotate applies [abi.Rotate] to v [T, H, D].
func (v *Tensor) Rotate(p abi.Rotate, cos, sin *Tensor) *Tensor {
	SameDType(v, cos, sin)
	if v.Rank() != 3 || cos.Rank() != 2 || !slices.EqualFunc(cos.Shape, sin.Shape, dim.Expr.Is) ||
		!cos.Dim(0).Is(v.Dim(0)) || v.Dim(2).Less(cos.Dim(1).Times(2)) {
		Fail("the cosines %v and sines %v cannot turn %v", cos, sin, v)
	}
	return v.Graph.Apply(p, v.DType, v.Shape, v, cos, sin)
}

// RotateByElements is Rotate in element-wise primitives, for v […, H, D] and angles […, P] that
// broadcast to it.
func (v *Tensor) RotateByElements(p abi.Rotate, cos, sin *Tensor) *Tensor {
	last, two, count := v.Rank()-1, dim.Const(2), cos.Dim(-1)
	axis, inner, signs := last, []dim.Expr{two, count}, v.Graph.Floats(v.DType, -1, 1).Unsqueeze(1)
	if p.Interleaved {
		axis, inner, signs = last+1, []dim.Expr{count, two}, signs.Squeeze(1)
	}
	spread := func(table *Tensor) *Tensor { return table.Unsqueeze(last - 1).Unsqueeze(axis) }
	width := count.Times(2)
	pairs := v.Range(last, dim.Zero, width).Reshape(slices.Concat(v.Shape[:last], inner)...)
	turned := pairs.Mul(spread(cos)).Add(pairs.Reverse(axis).Mul(spread(sin).Mul(signs))).Expand(pairs.Shape...)
	turned = turned.Reshape(With(v.Shape, last, width)...)
	if width.Less(v.Dim(last)) {
		turned = v.Graph.Concat(last, turned, v.Range(last, width, v.Dim(last)))
	}
	return turned
}
