package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// RoiPool pools boxes [R, 4] of the images v [N, H, W, C] into so many bins.
func (v *Tensor) RoiPool(p abi.RoiPool, boxes, images *Tensor, rows, columns int) *Tensor {
	SameDType(v, boxes)
	if v.Rank() != 4 || boxes.Rank() != 2 || !boxes.Dim(1).Is(dim.Const(4)) || images.Rank() != 1 || !images.Dim(0).Is(boxes.Dim(0)) {
		Fail("the boxes %v and their indices %v do not fit the images %v", boxes, images, v)
	}
	if rows < 1 || columns < 1 || p.Samples < 0 || p.Samples > abi.MaxBoxSide {
		Fail("cannot pool into %d by %d bins of %d samples", rows, columns, p.Samples)
	}
	shape := []dim.Expr{boxes.Dim(0), dim.Const(rows), dim.Const(columns), v.Dim(3)}
	return v.Graph.Apply(p, v.DType, shape, v, boxes, images.AsIndices())
}
