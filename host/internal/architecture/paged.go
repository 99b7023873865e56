package architecture

import (
	"maps"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is what decoders share. One that ends in NextToken computes a step: it takes some
// new tokens of each sequence as packed rows, and keeps their keys and values in pages.
//
//	pages    the state, which the step writes to
//	slots    [tokens]: where in the pages each new token goes
//	table    [rows, pages]: each sequence's pages, in order
//	lengths  [rows]: each sequence's tokens, with the new ones
//	sampled  [rows]: the tokens to give logits for

var decoderHeads = []Head{NextToken, Hidden}

// groups holds the sizes of an attention whose heads share keys and values.
type groups struct {
	attention
	keyHeads int
}

func (b *builder) perRow(name string, sizes ...int) graph.Value {
	return b.input(name, Type(tensor.Int64, Rows, sizes...))
}

// keepPages declares the state of a decoder that has so many layers.
func (b *builder) keepPages(layers int, g groups) {
	if b.head != NextToken && b.head != Stored {
		return
	}
	b.layout = state.Layout{DType: b.pageType, Layers: layers, Heads: g.keyHeads, Size: g.size}
	b.pages = b.input("pages", Type(b.pageType, "pages", b.layout.Dims(0)[1:]...))
}

// store puts a layer's keys and values, each [tokens, heads, size], in their slots.
func (b *builder) store(layer int, k, v graph.Value) {
	b.pages = b.Op("tenon::StorePages", graph.Attributes{"layer": layer}, b.pages, k, v, b.perToken("slots"))
}

// attendBack has each token attend to itself and those before it, and joins the heads. q, k and
// v are [tokens, heads, size]. options may have a window and a scale, and bias is optional.
func (b *builder) attendBack(layer int, g groups, q, k, v graph.Value, options graph.Attributes, bias graph.Value) graph.Value {
	options = with(options, "causal", true)
	if b.head != NextToken {
		return b.Op("tenon::PackedAttention", options, q, k, v, b.offsets(), bias).Reshape(0, g.width())
	}
	b.store(layer, k, v)
	return b.attendStored("", layer, g, q, options, bias)
}

// attendStored attends through the table and the lengths whose names have a prefix.
func (b *builder) attendStored(prefix string, layer int, g groups, q graph.Value, options graph.Attributes, bias graph.Value) graph.Value {
	table, lengths := b.perRow(prefix+"table", graph.Any), b.perRow(prefix+"lengths")
	return b.Op("tenon::PagedAttention", with(options, "layer", layer), q, b.pages, table, b.offsets(), lengths, bias).Reshape(0, g.width())
}

func with(options graph.Attributes, name string, value any) graph.Attributes {
	more := graph.Attributes{name: value}
	maps.Copy(more, options)
	return more
}

// sampled keeps the tokens whose logits are needed.
func (b *builder) sampled(x graph.Value) graph.Value {
	if b.head != NextToken {
		return x
	}
	return x.Apply("Gather", b.perRow("sampled"))
}

// nextToken returns the logits, by lm_head or else by the table of tokens, if the config ties the two.
func (s scope) nextToken(x graph.Value, table scope, vocabulary, width int, tiedByDefault bool) (graph.Value, int) {
	if s.head == Hidden {
		return x, width
	}
	head := s.in("lm_head")
	if s.tiesHead(tiedByDefault) {
		head = table
	}
	return head.linear(x, width, vocabulary, false), vocabulary
}

func (s scope) tiesHead(byDefault bool) bool {
	return s.in("lm_head").find("weight") == nil && checkpoint.Get(s.config, "tie_word_embeddings", byDefault)
}

// rmsNorm scales by a weight plus a constant, which is 1 in Gemma.
func (s scope) rmsNorm(x graph.Value, n norm, plus float64) graph.Value {
	scale := s.layer().weight("weight", n.width)
	if plus != 0 && s.gguf == nil {
		scale = scale.Add(scale.Scalar(plus))
	}
	return s.Op("RMSNormalization", graph.Attributes{"epsilon": n.epsilon}, x, scale)
}
