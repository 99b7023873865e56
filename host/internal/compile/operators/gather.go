package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Gather", func(n *node) *ir.Tensor { return n.In(0).Gather(n.Int("axis", 0), n.In(1)) }, "axis")
	define("GatherElements", func(n *node) *ir.Tensor { return n.In(0).GatherElements(n.Int("axis", 0), n.In(1)) }, "axis")
	define("GatherND", gatherND, "batch_dims")
}

func gatherND(n *node) *ir.Tensor {
	data := n.In(0)
	rows, axes := rowIndices(data, n.In(1), n.Int("batch_dims", 0))
	return data.Reshape(slices.Concat([]dim.Expr{dim.Product(data.Shape[:axes])}, data.Shape[axes:])...).Gather(0, rows)
}

// rowIndices turns tuples of indices, which lie along the last axis, into indices
// of rows, where a row is what is left of data after the returned number of axes.
// The first batch axes are indexed by a tuple's own position.
func rowIndices(data, tuples *ir.Tensor, batch int) (rows *ir.Tensor, axes int) {
	g, depth := data.Graph, tuples.Dim(-1).Static()
	if batch < 0 || batch >= tuples.Rank() || batch+depth > data.Rank() ||
		!slices.EqualFunc(tuples.Shape[:batch], data.Shape[:batch], dim.Expr.Is) {
		ir.Fail("indices %v with %d batch axes do not fit %v", tuples, batch, data)
	}
	positions := tuples.Shape[:tuples.Rank()-1]
	batchShape := slices.Concat(positions[:batch], slices.Repeat([]dim.Expr{dim.One}, len(positions)-batch))
	rows = g.Iota(dim.Product(batchShape)).Reshape(batchShape...)
	for k, size := range data.Shape[batch : batch+depth] {
		// Gathering from 0, 1, 2… wraps a negative index and checks its range.
		index := g.Iota(size).Gather(0, tuples.Slice(-1, dim.Const(k), dim.One, 1).Squeeze(-1))
		rows = rows.Mul(sizeAsScalar(g, size)).Add(index)
	}
	return rows.Expand(positions...), batch + depth
}
