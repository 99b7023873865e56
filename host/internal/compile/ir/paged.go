package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// ReplaceLayer writes its second input over a layer of the pages that are its first. A device
// sees one Copy.
type ReplaceLayer struct{ Layer int }

// Updates reports whether v is the memory of its first input, changed. That memory is an input
// of the graph, or an output of a [Loop]. Whatever reads it sees the changes that come earlier in [Graph.Tensors].
func (v *Tensor) Updates() bool {
	p, isPrimitive := v.Op.(abi.Primitive)
	_, replaces := v.Op.(ReplaceLayer)
	return replaces || isPrimitive && abi.Has(p, abi.Updates)
}

// StorePages applies [abi.StorePages] to the pages v.
func (v *Tensor) StorePages(layer int, keys, values, slots *Tensor) *Tensor {
	v.mustBePages(layer)
	for _, x := range []*Tensor{keys, values} {
		if x.Rank() != 3 || slots.Rank() != 1 || !x.Dim(0).Is(slots.Dim(0)) || !x.Dim(1).Is(v.Dim(2)) || !x.Dim(2).Is(v.Dim(5)) {
			Fail("keys %v, values %v and slots %v do not fit the pages %v", keys, values, slots, v)
		}
	}
	return v.Graph.Apply(abi.StorePages{Layer: layer}, v.DType, v.Shape, v, keys, values, slots.AsIndices())
}

// PagedAttention applies [abi.PagedAttention]. bias may be nil.
func (g *Graph) PagedAttention(p abi.PagedAttention, q, pages, table, offsets, lengths, bias *Tensor) *Tensor {
	pages.mustBePages(p.Layer)
	if q.Rank() != 3 || !q.Dim(2).Is(pages.Dim(5)) || !q.Dim(1).Mod(pages.Dim(2)).Is(dim.Zero) {
		Fail("the queries %v do not fit the pages %v", q, pages)
	}
	offsets = offsets.asRowOffsets()
	if rows := offsets.Dim(0).Plus(-1); table.Rank() != 2 || lengths.Rank() != 1 || !table.Dim(0).Is(rows) || !lengths.Dim(0).Is(rows) {
		Fail("expected a table and lengths for %v rows, got %v and %v", rows, table, lengths)
	}
	inputs := []*Tensor{q, pages, table.AsIndices(), offsets, lengths.AsIndices()}
	if p.Biased = bias != nil; p.Biased {
		inputs = append(inputs, bias.asBiasFor(q))
	}
	return g.Apply(p, q.DType, q.Shape, inputs...)
}

func (v *Tensor) mustBePages(layer int) {
	if v.Rank() != 6 || !v.Dim(3).Is(dim.Const(2)) || v.Len().Is(dim.Zero) {
		Fail("expected pages of [pages, layers, heads, 2, tokens, size], got %v", v)
	}
	_, isInput := v.Base().Op.(*Input)
	if l, ok := v.Layout(); !ok || !l.IsWhole() || !isInput && !v.Base().Updates() {
		Fail("expected pages that are an input, or what storing in one gives")
	}
	if layer < 0 || !dim.Const(layer).Less(v.Dim(1)) {
		Fail("the pages %v have no layer %d", v, layer)
	}
}
