package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// These gathers read a table from the pack that a product multiplies by, so a tied table is held once.

// packGather copies rows of a table that are the columns of a pack.
type packGather struct {
	*Engine
	tiling
	indices *abi.View
	out     simd.Grid
	choices int
	read    columnReader
}

type columnReader func(s *scratch, dst simd.Grid, col int)

func gatherColumns(choices, length int, read columnReader) kernel {
	return func(r *Runner, call *abi.Call) error {
		indices, out := &call.Inputs[1], &call.Outputs[0]
		count := indices.Len()
		if !out.IsDense() || out.Len() != count*length {
			return errUnsuited
		}
		for i := range count {
			if index := indexAt(indices, i); index < -int64(choices) || index >= int64(choices) {
				return errUnsuited
			}
		}
		tiles := newTiling(count, length, ceilDiv(r.streamingGrain(out.Len()), length), length)
		r.packGather = packGather{r.Engine, tiles, indices, dense(out, length), choices, read}
		return r.team.For(tiles.count, &r.packGather)
	}
}

func indexAt(indices *abi.View, i int) int64 {
	return abi.Elements[int64](indices.Data)[placeOf(indices, i)]
}

func (g *packGather) Do(task int, worker *workers.Worker) {
	b := g.block(task)
	for row := b.row; row < b.row+b.rows; row++ {
		g.read(g.scratch(worker), g.out.From(row, 0), fromEnd(indexAt(g.indices, row), g.choices))
	}
}

func (b *builder) quantizedGather(p abi.QuantizedGather, node *abi.Node) kernel {
	w := b.packCodes(p.Format, node.Inputs[0])
	if w == nil {
		return nil
	}
	return gatherColumns(w.cols, w.depth, func(s *scratch, dst simd.Grid, col int) { w.decode(s, dst.Floats(0, w.depth), col, 0) })
}

// tiedGather returns nil unless a product multiplies by the transpose of a gather's table. The product
// may be in an earlier program, as a decoder's is for its encoder.
func (b *builder) tiedGather(p abi.Gather, node *abi.Node) kernel {
	table := node.Inputs[0]
	if _, constant := b.constant(table); !constant || p.Axis != 0 || table.Rank != 2 {
		return nil
	}
	l, transposed := table.Fixed, table
	transposed.Fixed = &abi.Layout{Offset: l.Offset, Dims: []int{l.Dims[1], l.Dims[0]}, Strides: []int{l.Strides[1], l.Strides[0]}}
	multiplied := slices.ContainsFunc(b.program.Nodes, func(n abi.Node) bool {
		if n.Primitive != (abi.MatMul{}) && n.Primitive != (abi.MixedMatMul{}) || n.Outputs[0].DType != abi.Float32 {
			return false
		}
		w := n.Inputs[1]
		return w.Buffer == table.Buffer && w.DType == table.DType && w.Fixed != nil && w.Fixed.Offset == l.Offset &&
			slices.Equal(w.Fixed.Dims, transposed.Fixed.Dims) && slices.Equal(w.Fixed.Strides, transposed.Fixed.Strides)
	})
	if !multiplied && !b.lease.IsLogged(matrixForm(table.DType, table.DType), transposed) {
		return nil
	}
	w, pack := b.packMatrix(transposed, table.DType)
	return gatherColumns(w.cols, w.depth(), b.columnsOf(pack, w))
}

func (e *Engine) columnsOf(pack *packs.Pack, w *weights) columnReader {
	return func(_ *scratch, dst simd.Grid, col int) {
		all, lane := e.panelsOf(pack.Data, w), col%e.tier.Panel
		if rows, width := all.rows(0, col-lane, 0, w.depth()); all.halves != nil {
			simd.Move[uint16](dst, halfGrid(rows, width).From(0, lane).T(), 1, w.depth())
		} else {
			simd.Move[float32](dst, simd.Dense(rows, width).From(0, lane).T(), 1, w.depth())
		}
	}
}
