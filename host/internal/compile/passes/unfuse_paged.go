package passes

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// UnfusePages puts the paged primitives in those that every release has, if the fallback device
// refuses them too. These forms copy whole layers of pages, so any device that has the
// primitives does better, even at two changes of device for each layer.
func UnfusePages(g *ir.Graph, refusal Refusal, fallback string) {
	refusedEverywhere := func(v *ir.Tensor) bool {
		return refusal.of(v) != "" && refusal(&ir.JobTag{Device: fallback}, v.Node()) != ""
	}
	refused := false
	g.Rewrite(func(v *ir.Tensor) *ir.Tensor {
		if !is[abi.StorePages](v) && !is[abi.PagedAttention](v) || !refusedEverywhere(v) {
			return nil
		}
		refused = true
		if p, stores := v.Op.(abi.StorePages); stores {
			return plainStorePages(v, p)
		}
		return plainPagedAttention(v, v.Op.(abi.PagedAttention))
	})
	if refused {
		g.Rewrite(shareEqual()) // each layer has made the same indices and masks
	}
}

// layerOf returns a copy of a layer's keys and values, each as [pages, tokens, heads, size].
func layerOf(pages *ir.Tensor, layer int) (keys, values *ir.Tensor) {
	both := pages.Slice(1, dim.Const(layer), dim.One, 1).Squeeze(1)
	half := func(i int) *ir.Tensor { return both.Slice(2, dim.Const(i), dim.One, 1).Squeeze(2) }
	keys = half(0).Reshape(pages.Dim(0), pages.Dim(2), pages.Dim(5), pages.Dim(4))
	return keys.Transpose(0, 3, 1, 2).Copy(), half(1).Transpose(0, 2, 1, 3).Copy()
}

// bySlot joins the axes of pages and tokens.
func bySlot(x *ir.Tensor) *ir.Tensor { return x.Reshape(x.Dim(0).Mul(x.Dim(1)), x.Dim(2), x.Dim(3)) }

func plainStorePages(v *ir.Tensor, p abi.StorePages) *ir.Tensor {
	g, pages, slots := v.Graph, v.Inputs[0], v.Inputs[3]
	slots = notFromEnd(slots).Unsqueeze(1).Unsqueeze(2).Expand(v.Inputs[1].Shape...)
	stored := func(old, fresh *ir.Tensor) *ir.Tensor {
		return bySlot(old).Scatter("", 0, slots, fresh.Cast(v.DType)).Reshape(old.Shape...)
	}
	keys, values := layerOf(pages, p.Layer)
	values = stored(values, v.Inputs[2]).Transpose(0, 2, 1, 3).Unsqueeze(2)
	keys = stored(keys, v.Inputs[1]).Transpose(0, 2, 3, 1).Reshape(values.Shape...)
	layer := g.Concat(2, keys, values).Unsqueeze(1)
	return g.Add(ir.Tensor{Op: ir.ReplaceLayer{Layer: p.Layer}, DType: v.DType, Shape: v.Shape, Inputs: []*ir.Tensor{pages, layer}})
}

// plainPagedAttention sets each query against the pages of all the rows.
func plainPagedAttention(v *ir.Tensor, p abi.PagedAttention) *ir.Tensor {
	g, pages, table, offsets, lengths := v.Graph, v.Inputs[1], v.Inputs[2], v.Inputs[3], v.Inputs[4]
	rows, width, tokens := table.Dim(0), table.Dim(1), pages.Dim(4)
	ends := offsets.Slice(0, dim.One, rows, 1)
	queries := ends.Sub(offsets.Slice(0, dim.Zero, rows, 1))
	least, active := g.Ints(1), g.Ints(0).Less(queries)
	if p.Causal || p.Window > 0 {
		least = queries
	}
	unfit := lengths.Less(least).Binary(abi.Or, g.Literal(width.Mul(tokens)).Less(lengths))
	lengths = failUnlessZero(active.Select(lengths, g.Ints(0)), unfit.Binary(abi.And, active).Cast(abi.Int64).Reduce(abi.Add, 0))

	// A page is read if it starts before the row's end, and ends inside the first query's window.
	starts := g.Iota(width).Mul(g.Literal(tokens))
	read := starts.Less(lengths.Unsqueeze(1))
	if p.Window > 0 {
		read = read.Binary(abi.And, lengths.Sub(queries).Unsqueeze(1).Sub(starts.Add(g.Literal(tokens))).Less(g.Ints(p.Window)))
	}
	table = notFromEnd(read.Select(table, g.Ints(0))).Reshape(table.Len())
	keys, values := layerOf(pages, p.Layer)
	gathered := func(x *ir.Tensor) *ir.Tensor { return bySlot(x.Gather(0, table)).Cast(v.DType) }

	// The axes are now queries, rows and positions in a row.
	own, positions := rowOfEachToken(offsets, v.Dim(0)), g.Iota(width.Mul(tokens))
	perQuery := func(x *ir.Tensor) *ir.Tensor { return x.Unsqueeze(1).Unsqueeze(2) }
	visible := perQuery(own).Equal(g.Iota(rows).Unsqueeze(1)).Binary(abi.And, positions.Less(lengths.Unsqueeze(1)))
	distance := positions.Sub(perQuery(g.Iota(v.Dim(0)).Add(lengths.Sub(ends).Gather(0, own)))).Expand(visible.Shape...)
	flat := func(x *ir.Tensor) *ir.Tensor { return x.Reshape(v.Dim(0), rows.Mul(width).Mul(tokens)) }
	return attendByDistance(v, p.PackedAttention, gathered(keys), gathered(values), flat(visible), flat(distance))
}

// notFromEnd puts negative indices out of range.
func notFromEnd(indices *ir.Tensor) *ir.Tensor {
	g := indices.Graph
	return indices.Less(g.Ints(0)).Select(g.Ints(abi.MaxElements), indices)
}
