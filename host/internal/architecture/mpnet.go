package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["mpnet"] = family{base: "mpnet", text: mpnet, heads: textHeads} }

// mpnet is RoBERTa with no token types, and a bias on attention by the distance between tokens.
func mpnet(s scope) (graph.Value, int) {
	c := s.config
	width := c.Size("hidden_size", 768)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-12), true}, s.heads("num_attention_heads", 12, width)
	positions := s.numberAfterPad(1) // whatever pad_token_id says, as in transformers

	e := s.encoder().layer("embeddings")
	x := e.in("word_embeddings").lookup(s.perToken("input_ids"), c.Size("vocab_size", 30527), width)
	x = x.Add(e.in("position_embeddings").lookup(s.perToken("position_ids"), positions, width))
	x = e.in("LayerNorm").layerNorm(x, n)

	buckets := c.Size("relative_attention_num_buckets", 32)
	bias := s.encoder().in("encoder.relative_attention_bias").lookup(s.Ints(distanceBuckets(32, 128, true)...), buckets, a.heads).Transpose()
	for i := range c.Size("num_hidden_layers", 12) {
		l := s.encoder().layer("encoder.layer", i)
		q, k, v := l.in("attention.attn").qkv(x, width, width, true, "q", "k", "v")
		y := l.in("attention.attn.o").dense(s.attendPacked(a, q, k, v, nil, bias), width, width)
		x = bertFeedForward(l, l.in("attention.LayerNorm").layerNorm(y.Add(x), n), n)
	}
	return robertaHead(s, x, width)
}
