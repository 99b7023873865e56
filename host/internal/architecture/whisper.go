package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func init() {
	families["whisper"] = family{base: "model", text: whisper, heads: []Head{Stored, NextToken}}
}

// whisper's encoder takes features: one window's log-mel spectrogram, as [frames, bands]. It makes a key of every two frames.
func whisper(s scope) (graph.Value, int) {
	c := s.config
	width, vocabulary := c.Size("d_model", 384), c.Size("vocab_size", 51865)
	m := seq2seq{norm: norm{width, 1e-5, true}, normFirst: true}
	if s.head == Stored {
		s.positions = Positions{Count: c.Size("max_source_positions", 1500)}
		s.input("slots", fixedType(tensor.Int64, s.positions.Count)) // Its sizes let a load compile it.
		e := s.encoder().in("encoder")
		x := whisperStem(e, c.Size("num_mel_bins", 80), width).Add(e.weight("embed_positions.weight", s.positions.Count, width))
		return m.store(s, e.in("layer_norm").layerNorm(m.encode(s, x), m.norm))
	}

	// scale_embedding is in the config, but transformers does not apply it.
	s.positions = Positions{Count: c.Size("max_target_positions", 448)}
	d := s.encoder().in("decoder")
	head := firstOf(s.in("proj_out"), d.in("embed_tokens"))
	if !checkpoint.Get(c, "tie_word_embeddings", true) {
		head = s.in("proj_out")
	}
	x := firstOf(d.in("embed_tokens"), head).lookup(s.perToken("input_ids"), vocabulary, width)
	x = x.Add(d.in("embed_positions").lookup(s.perToken("position_ids"), s.positions.Count, width))
	return head.linear(d.in("layer_norm").layerNorm(m.decode(s, x, graph.Value{}), m.norm), width, vocabulary, false), vocabulary
}

func whisperStem(s scope, bands, width int) graph.Value {
	conv := func(s scope, x graph.Value, in, stride int) graph.Value {
		options := graph.Attributes{"pads": []int{1, 1}, "strides": []int{stride}}
		return gelu(s.builder, s.Op("Conv", options, x, s.weight("weight", width, in, 3), s.weight("bias", width)))
	}
	x := s.input("features", fixedType(tensor.Float32, 2*s.positions.Count, bands)).Reshape(1, -1, bands).Transpose(0, 2, 1)
	return conv(s.layer("conv2"), conv(s.layer("conv1"), x, bands, 1), width, 2).Transpose(0, 2, 1).Squeeze(0)
}
