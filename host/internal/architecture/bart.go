package architecture

import (
	"math"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() {
	families["bart"] = family{base: "model", text: bart, heads: []Head{Stored, NextToken, Hidden, RowLogits}}
}

func bart(s scope) (graph.Value, int) {
	c, base := s.config, s.encoder()
	width, vocabulary := c.Size("d_model", 1024), c.Size("vocab_size", 50265)
	m := seq2seq{norm: norm{width, 1e-5, true}, keyBias: true}
	s.positions = Positions{Count: c.Size("max_position_embeddings", 1024)}

	table := firstOf(base.in("shared"), base.in("decoder.embed_tokens"), base.in("encoder.embed_tokens"))
	embed := func(side scope, ids graph.Value) graph.Value {
		const skipped = 2 // The first positions are those of padding.
		own := table
		if !checkpoint.Get(c, "tie_word_embeddings", true) {
			own = firstOf(side.in("embed_tokens"), table)
		}
		x := s.lookupShared(own, ids, vocabulary, width)
		if checkpoint.Get(c, "scale_embedding", false) {
			x = x.Mul(x.Scalar(math.Sqrt(float64(width))))
		}
		x = x.Add(side.in("embed_positions").lookup(s.perToken("position_ids").Add(s.Ints(skipped)), s.positions.Count+skipped, width))
		return side.in("layernorm_embedding").layerNorm(x, m.norm)
	}

	if s.head == NextToken {
		logits, _ := s.nextToken(m.decode(s, embed(base.in("decoder"), s.perToken("input_ids")), graph.Value{}), table, vocabulary, width, true)
		if s.find("final_logits_bias") != nil {
			logits = logits.Add(s.weight("final_logits_bias", 1, vocabulary))
		}
		return logits, vocabulary
	}
	encoded := m.encode(s, embed(base.in("encoder"), s.perToken("input_ids")))
	if s.head == Stored {
		return m.store(s, encoded)
	}
	x := m.decode(s, embed(base.in("decoder"), s.shifted()), encoded)
	if s.head == Hidden {
		return x, width
	}
	head := s.layer("classification_head")
	return head.in("out_proj").classifier(head.in("dense").dense(s.lastTokens(x), width, width).Apply("Tanh"), width)
}
