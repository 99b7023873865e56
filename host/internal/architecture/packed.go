package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is what text networks share. Their activations are [tokens, width], with the rows
// end to end. Only these functions read where a row starts.

// perToken returns an input that has a number for each token.
func (b *builder) perToken(name string) graph.Value {
	return b.input(name, Type(tensor.Int64, Tokens))
}

func (b *builder) offsets() graph.Value { return b.input("offsets", Type(tensor.Int64, Offsets)) }

// starts and ends bound each row.
func (b *builder) starts() graph.Value { return b.slice(b.offsets(), 0, 0, -1) }
func (b *builder) ends() graph.Value   { return b.slice(b.offsets(), 0, 1, end) }

// firstTokens returns the vector of each row's first token.
func (b *builder) firstTokens(x graph.Value) graph.Value { return x.Apply("Gather", b.starts()) }

// lastTokens returns the vector of each row's last token.
func (b *builder) lastTokens(x graph.Value) graph.Value {
	return x.Apply("Gather", b.ends().Sub(b.Ints(1)))
}

// reduceRows takes the "sum", "mean" or "max" of each row's vectors.
func (b *builder) reduceRows(x graph.Value, reduction string) graph.Value {
	return b.Op("tenon::ReduceRows", graph.Attributes{"reduction": reduction}, x, b.offsets())
}

// attendPacked has each token attend to those of its own row. bias is optional.
func (b *builder) attendPacked(a attention, q, k, v graph.Value, mask graph.Attributes, bias graph.Value) graph.Value {
	return b.Op("tenon::PackedAttention", mask, a.split(q), a.split(k), a.split(v), b.offsets(), bias).Reshape(0, a.width())
}
