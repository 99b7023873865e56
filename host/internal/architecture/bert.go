package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

var textHeads = []Head{Hidden, RowLogits, TokenLogits, SpanLogits}

func init() { families["bert"] = family{base: "bert", text: bert, heads: textHeads} }

func bert(s scope) (graph.Value, int) {
	positions := s.config.Size("max_position_embeddings", 512)
	s.positions = Positions{Count: positions}
	x, width := bertEncoder(s.encoder(), s.config.Size("vocab_size", 30522), positions)
	if s.head == RowLogits {
		pooled := s.encoder().in("pooler.dense").dense(s.firstTokens(x), width, width).Apply("Tanh")
		return s.in("classifier").classifier(pooled, width)
	}
	return tokenHead(s, x, width)
}

// bertEncoder is also that of RoBERTa.
func bertEncoder(s scope, vocabulary, positions int) (graph.Value, int) {
	c := s.config
	c.Only("position_embedding_type", `Tenon builds "absolute"`, `"absolute"`)
	c.Only("is_decoder", "Tenon builds this family as an encoder", "false")
	width := c.Size("hidden_size", 768)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-12), true}, s.heads("num_attention_heads", 12, width)

	e := s.layer("embeddings")
	x := e.in("word_embeddings").lookup(s.perToken("input_ids"), vocabulary, width)
	x = x.Add(e.in("token_type_embeddings").lookup(s.perToken("token_type_ids"), c.Size("type_vocab_size", 2), width))
	x = x.Add(e.in("position_embeddings").lookup(s.perToken("position_ids"), positions, width))
	x = e.in("LayerNorm").layerNorm(x, n)

	for i := range c.Size("num_hidden_layers", 12) {
		l := s.layer("encoder.layer", i)
		q, k, v := l.in("attention.self").qkv(x, width, width, true, "query", "key", "value")
		y := s.attendPacked(a, q, k, v, nil, graph.Value{})
		x = l.in("attention.output.LayerNorm").layerNorm(l.in("attention.output.dense").dense(y, width, width).Add(x), n)
		x = bertFeedForward(l, x, n)
	}
	return x, width
}

func bertFeedForward(l scope, x graph.Value, n norm) graph.Value {
	inner := l.config.Size("intermediate_size", 3072)
	y := l.activate(l.in("intermediate.dense").dense(x, n.width, inner), "hidden_act", "gelu")
	return l.in("output.LayerNorm").layerNorm(l.in("output.dense").dense(y, inner, n.width).Add(x), n)
}

// tokenHead builds the heads that give something for each token, which BERT's kin share.
func tokenHead(s scope, x graph.Value, width int) (graph.Value, int) {
	switch s.head {
	case TokenLogits:
		return s.in("classifier").classifier(x, width)
	case SpanLogits:
		return s.in("qa_outputs").dense(x, width, 2), 2
	}
	return x, width
}
