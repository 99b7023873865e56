package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["modernbert"] = family{base: "model", text: modernBERT, heads: textHeads} }

func modernBERT(s scope) (graph.Value, int) {
	c := s.config
	width, inner := c.Size("hidden_size", 768), c.Size("intermediate_size", 1152)
	n := norm{width, checkpoint.Get(c, "norm_eps", 1e-5), checkpoint.Get(c, "norm_bias", false)}
	a := s.heads("num_attention_heads", 12, width)
	attentionBias, mlpBias := checkpoint.Get(c, "attention_bias", false), checkpoint.Get(c, "mlp_bias", false)
	s.positions = Positions{Count: c.Size("max_position_embeddings", 8192)}

	e := s.encoder().layer("embeddings")
	x := e.in("norm").layerNorm(e.in("tok_embeddings").lookup(s.perToken("input_ids"), c.Size("vocab_size", 50368), width), n)

	rotate := map[string]func(graph.Value) graph.Value{
		fullAttention:    s.rotary(a.size, ropeSettings(c, fullAttention), checkpoint.Get(c, "global_rope_theta", 160000.0)),
		slidingAttention: s.rotary(a.size, ropeSettings(c, slidingAttention), checkpoint.Get(c, "local_rope_theta", 10000.0)),
	}
	window := c.Size("local_attention", 128) / 2
	if window == 0 {
		c.Reject("local_attention", "at least 2")
	}
	masks := map[string]graph.Attributes{slidingAttention: {"window": window}}
	for i := range c.Size("num_hidden_layers", 22) {
		l, kind, y := s.encoder().layer("layers", i), layerType(c, i, i%c.Size("global_attn_every_n_layers", 3) == 0), x
		if i > 0 { // The embeddings have just been normalized.
			y = l.in("attn_norm").layerNorm(x, n)
		}
		y = l.in("attn.Wqkv").linear(y, width, 3*width, attentionBias)
		q, k, v := s.slice(y, 1, 0, width), s.slice(y, 1, width, 2*width), s.slice(y, 1, 2*width, end)
		turn := func(x graph.Value) graph.Value { return rotate[kind](a.split(x)) }
		y = s.attendPacked(a, turn(q), turn(k), v, masks[kind], graph.Value{})
		x = l.in("attn.Wo").linear(y, width, width, attentionBias).Add(x)

		y = l.in("mlp.Wi").linear(l.in("mlp_norm").layerNorm(x, n), width, 2*inner, mlpBias)
		y = s.activate(s.slice(y, 1, 0, inner), "hidden_activation", "gelu").Mul(s.slice(y, 1, inner, end))
		x = l.in("mlp.Wo").linear(y, inner, width, mlpBias).Add(x)
	}
	return modernBERTHead(s, s.encoder().in("final_norm").layerNorm(x, n), n)
}

func modernBERTHead(s scope, x graph.Value, n norm) (graph.Value, int) {
	c := s.config
	c.Only("classifier_pooling", `Tenon has "cls" and "mean"`, `"cls"`, `"mean"`)
	switch {
	case s.head == Hidden:
		return x, n.width
	case s.head == RowLogits && checkpoint.Get(c, "classifier_pooling", "cls") == "mean":
		x = s.reduceRows(x, "mean")
	case s.head == RowLogits:
		x = s.firstTokens(x)
	}
	head := s.layer("head")
	x = head.in("dense").linear(x, n.width, n.width, checkpoint.Get(c, "classifier_bias", false))
	x = head.in("norm").layerNorm(s.activate(x, "classifier_activation", "gelu"), n)
	if s.head == SpanLogits {
		return s.in("classifier").dense(x, n.width, 2), 2
	}
	return s.in("classifier").classifier(x, n.width)
}
