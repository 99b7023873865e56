package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is what decoders that have an encoder share. The network that ends in Stored runs
// the encoder on one source, and puts each decoder layer's keys and values of it in pages. A
// step attends across to those, through source_table and source_lengths.

// storeSource stores a layer's keys and values of the source, each [tokens, width].
func (b *builder) storeSource(layer int, a attention, k, v graph.Value) {
	b.store(layer, a.split(k), a.split(v))
}

func (b *builder) attendAcross(layer int, a attention, q graph.Value, options graph.Attributes) graph.Value {
	return b.attendStored("source_", layer, groups{a, a.heads}, a.split(q), options, graph.Value{})
}

// lookupShared is lookup in a table that an encoder and its decoder share. If the decoder's step multiplies
// by it, the encoder reads it as that product does, so that it is held in one form.
func (s scope) lookupShared(table scope, ids graph.Value, count, width int) graph.Value {
	if s.head != Stored || !s.tiesHead(true) {
		return table.lookup(ids, count, width)
	}
	return table.layer().stored("weight", count, width).Apply("tenon::TiedTable").Apply("Gather", ids).Cast(tensor.Float32)
}

// firstOf returns the first of some parts that has a weight. Of tied weights, a file may keep any one.
func firstOf(parts ...scope) scope {
	for _, part := range parts {
		if part.find("weight") != nil {
			return part
		}
	}
	return parts[0]
}

// seq2seq is the layers of BART, which Whisper has too.
type seq2seq struct {
	norm
	// normFirst puts each norm at the start of its branch, and not after the sum.
	normFirst bool
	keyBias   bool
}

// residual adds a branch to x, with the named norm of a layer.
func (m seq2seq) residual(l scope, name string, x graph.Value, branch func(graph.Value) graph.Value) graph.Value {
	if m.normFirst {
		return branch(l.in(name).layerNorm(x, m.norm)).Add(x)
	}
	return l.in(name).layerNorm(branch(x).Add(x), m.norm)
}

func (m seq2seq) keysAndValues(s scope, x graph.Value) (k, v graph.Value) {
	return s.in("k_proj").linear(x, m.width, m.width, m.keyBias), s.in("v_proj").dense(x, m.width, m.width)
}

// attention adds the named attention of a layer. attend takes its queries, and what they were made of.
func (m seq2seq) attention(l scope, name string, x graph.Value, attend func(s scope, q, from graph.Value) graph.Value) graph.Value {
	return m.residual(l, name+"_layer_norm", x, func(x graph.Value) graph.Value {
		s := l.in(name)
		return s.in("out_proj").dense(attend(s, s.in("q_proj").dense(x, m.width, m.width), x), m.width, m.width)
	})
}

func (m seq2seq) feedForward(l scope, x graph.Value, inner int) graph.Value {
	return m.residual(l, "final_layer_norm", x, func(x graph.Value) graph.Value {
		return l.in("fc2").dense(l.activate(l.in("fc1").dense(x, m.width, inner), "activation_function", "gelu"), inner, m.width)
	})
}

// encode runs the encoder's layers on packed rows.
func (m seq2seq) encode(s scope, x graph.Value) graph.Value {
	a := s.heads("encoder_attention_heads", 16, m.width)
	for i := range s.config.Size("encoder_layers", 12) {
		l := s.encoder().layer("encoder.layers", i)
		x = m.attention(l, "self_attn", x, func(s scope, q, x graph.Value) graph.Value {
			k, v := m.keysAndValues(s, x)
			return s.attendPacked(a, q, k, v, nil, graph.Value{})
		})
		x = m.feedForward(l, x, s.config.Size("encoder_ffn_dim", 4096))
	}
	return x
}

// keep declares the decoder's pages, and returns its sizes.
func (m seq2seq) keep(s scope) (layers int, a attention) {
	layers, a = s.config.Size("decoder_layers", 12), s.heads("decoder_attention_heads", 16, m.width)
	s.keepPages(layers, groups{a, a.heads})
	return layers, a
}

// store ends the network whose head is Stored.
func (m seq2seq) store(s scope, encoded graph.Value) (graph.Value, int) {
	layers, a := m.keep(s)
	for i := range layers {
		k, v := m.keysAndValues(s.encoder().in("decoder.layers", i, "encoder_attn"), encoded)
		s.storeSource(i, a, k, v)
	}
	return s.pages, 0
}

// decode runs the decoder's layers. Unless they are a step, encoded has rows as long as those of x.
func (m seq2seq) decode(s scope, x, encoded graph.Value) graph.Value {
	layers, a := m.keep(s)
	for i := range layers {
		l := s.encoder().layer("decoder.layers", i)
		x = m.attention(l, "self_attn", x, func(s scope, q, x graph.Value) graph.Value {
			k, v := m.keysAndValues(s, x)
			return s.attendBack(i, groups{a, a.heads}, a.split(q), a.split(k), a.split(v), nil, graph.Value{})
		})
		x = m.attention(l, "encoder_attn", x, func(s scope, q, _ graph.Value) graph.Value {
			if s.head == NextToken {
				s.skip("k_proj.weight", "k_proj.bias", "v_proj.weight", "v_proj.bias")
				return s.attendAcross(i, a, q, nil)
			}
			k, v := m.keysAndValues(s, encoded)
			return s.attendPacked(a, q, k, v, nil, graph.Value{})
		})
		x = m.feedForward(l, x, s.config.Size("decoder_ffn_dim", 4096))
	}
	return s.sampled(x)
}

// shifted returns the ids that a decoder reads to give those of packed rows: each row's start token, and all but its last.
func (s scope) shifted() graph.Value {
	ids := s.perToken("input_ids")
	before := s.concat(0, s.slice(ids, 0, 0, 1), s.slice(ids, 0, 0, -1))
	start := s.Ints(checkpoint.Get(s.config, "decoder_start_token_id", 2))
	return s.perToken("position_ids").Cast(tensor.Bool).Apply("Where", before, start)
}
