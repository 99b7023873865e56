package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Concat joins its inputs along an axis. A device sees one Copy for each.
type Concat struct{ Axis int }

// Concat joins values along an axis.
func (g *Graph) Concat(axis int, pieces ...*Tensor) *Tensor {
	first := pieces[0]
	axis = first.Axis(axis)
	SameDType(pieces...)
	total := dim.Zero
	var kept []*Tensor
	for _, piece := range pieces {
		if piece.Rank() != first.Rank() || !slices.EqualFunc(With(piece.Shape, axis, first.Shape[axis]), first.Shape, dim.Expr.Is) {
			Fail("cannot join %v and %v along axis %d", first, piece, axis)
		}
		if size := piece.Shape[axis]; size != dim.Zero {
			total, kept = total.Add(size), append(kept, piece)
		}
	}
	switch len(kept) {
	case 0:
		return first
	case 1:
		return kept[0]
	}
	return g.Add(Tensor{Op: Concat{axis}, Inputs: kept, DType: first.DType, Shape: With(first.Shape, axis, total)})
}

// Copy returns v's elements in a dense buffer of their own.
func (v *Tensor) Copy() *Tensor { return v.Graph.Apply(abi.Copy{}, v.DType, v.Shape, v) }

// CopyOnDevice is Copy, but is never folded: a run's output cannot be a constant.
func (v *Tensor) CopyOnDevice() *Tensor {
	return v.Graph.keep(v.Graph.newValue(Tensor{Op: abi.Copy{}, Inputs: []*Tensor{v}, DType: v.DType, Shape: v.Shape}))
}

// Gather picks whole slices of v along an axis.
func (v *Tensor) Gather(axis int, indices *Tensor) *Tensor {
	axis = v.Axis(axis)
	shape := slices.Concat(v.Shape[:axis], indices.Shape, v.Shape[axis+1:])
	if index, ok := indices.Uniform(); ok && indices.Len() == dim.One && indices.DType.IsInteger() {
		start, size := dim.Const(ReadInts(indices.Base().Op.(*Constant).View())[0]), v.Shape[axis]
		if index < 0 {
			start = start.Add(size)
		}
		if start.Less(dim.Zero) || !start.Less(size) {
			Fail("index %v is out of range for axis %d of %v", index, axis, v)
		}
		return v.Slice(axis, start, dim.One, 1).Reshape(shape...)
	}
	if v.Graph.Abstract && indices.Len() == v.Shape[axis] && indices.countsUp() {
		return v.Reshape(shape...)
	}
	return v.Graph.Apply(abi.Gather{Axis: axis}, v.DType, shape, v, indices.AsIndices())
}

// GatherInEachBatch picks slices along an axis of v, by indices [batch, count].
func (v *Tensor) GatherInEachBatch(axis int, indices *Tensor) *Tensor {
	between, size := dim.Product(v.Shape[1:axis]), v.Dim(axis)
	runs := v.Dim(0).Mul(between)
	firsts := v.Graph.Iota(runs).Mul(v.Graph.Literal(size)).Reshape(v.Dim(0), between, dim.One)
	rows := v.Reshape(slices.Concat([]dim.Expr{runs.Mul(size)}, v.Shape[axis+1:])...)
	return rows.Gather(0, firsts.Add(indices.AsIndices().Unsqueeze(1))).Reshape(With(v.Shape, axis, indices.Dim(1))...)
}

// GatherElements picks single elements of v along an axis.
func (v *Tensor) GatherElements(axis int, indices *Tensor) *Tensor {
	axis = v.Axis(axis)
	v.mustFitIndices(axis, indices)
	return v.Graph.Apply(abi.GatherElements{Axis: axis}, v.DType, indices.Shape, v, indices.AsIndices())
}

// Append applies [abi.Append] to v [B, H, P, D], fresh [B, H, N, D] and kept [B].
func (v *Tensor) Append(fresh, kept *Tensor, capacity dim.Expr) *Tensor {
	SameDType(v, fresh)
	if v.Rank() != 4 || fresh.Rank() != 4 || !slices.EqualFunc(With(v.Shape, 2, fresh.Dim(2)), fresh.Shape, dim.Expr.Is) || capacity.Less(fresh.Dim(2)) {
		Fail("cannot append %v to %v, in room for %v", fresh, v, capacity)
	}
	return v.Graph.Apply(abi.Append{}, v.DType, With(fresh.Shape, 2, capacity), v, fresh, kept.AsIndices().Reshape(fresh.Dim(0)))
}

// AsIndices returns integers as Int64, the one type of index that devices take.
func (v *Tensor) AsIndices() *Tensor {
	if !v.DType.IsInteger() {
		Fail("expected integer indices, got %v", v)
	}
	return v.Cast(abi.Int64)
}

// Iota returns the first n Int64 numbers, from 0.
func (g *Graph) Iota(n dim.Expr) *Tensor { return g.Apply(abi.Iota{}, abi.Int64, []dim.Expr{n}) }
