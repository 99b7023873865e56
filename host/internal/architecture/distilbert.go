package architecture

import "github.com/tenon-runtime/tenon/host/graph"

func init() { families["distilbert"] = family{base: "distilbert", text: distilBERT, heads: textHeads} }

func distilBERT(s scope) (graph.Value, int) {
	c := s.config
	width, inner := c.Size("dim", 768), c.Size("hidden_dim", 3072)
	n, a := norm{width, 1e-12, true}, s.heads("n_heads", 12, width)
	s.positions = Positions{Count: c.Size("max_position_embeddings", 512)}

	// With sinusoidal_pos_embds, the sines are saved as the table of positions.
	e := s.encoder().layer("embeddings")
	x := e.in("word_embeddings").lookup(s.perToken("input_ids"), c.Size("vocab_size", 30522), width)
	x = x.Add(e.in("position_embeddings").lookup(s.perToken("position_ids"), s.positions.Count, width))
	x = e.in("LayerNorm").layerNorm(x, n)

	for i := range c.Size("n_layers", 6) {
		l := s.encoder().layer("transformer.layer", i)
		q, k, v := l.in("attention").qkv(x, width, width, true, "q_lin", "k_lin", "v_lin")
		y := s.attendPacked(a, q, k, v, nil, graph.Value{})
		x = l.in("sa_layer_norm").layerNorm(l.in("attention.out_lin").dense(y, width, width).Add(x), n)
		y = s.activate(l.in("ffn.lin1").dense(x, width, inner), "activation", "gelu")
		x = l.in("output_layer_norm").layerNorm(l.in("ffn.lin2").dense(y, inner, width).Add(x), n)
	}
	if s.head == RowLogits {
		return s.in("classifier").classifier(s.in("pre_classifier").dense(s.firstTokens(x), width, width).Apply("Relu"), width)
	}
	return tokenHead(s, x, width)
}
