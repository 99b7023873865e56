package architecture

import (
	"math"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func init() { families["modernbert"] = family{base: "model", text: modernBERT, heads: textHeads} }

// The kinds of layer, as layer_types names them.
const (
	fullAttention    = "full_attention"
	slidingAttention = "sliding_attention"
)

func modernBERT(s scope) (graph.Value, int) {
	c := s.config
	width, inner := c.Size("hidden_size", 768), c.Size("intermediate_size", 1152)
	n := norm{width, checkpoint.Get(c, "norm_eps", 1e-5), checkpoint.Get(c, "norm_bias", false)}
	a := s.heads("num_attention_heads", 12, width)
	attentionBias, mlpBias := checkpoint.Get(c, "attention_bias", false), checkpoint.Get(c, "mlp_bias", false)
	c.Only("is_causal", "Tenon builds this family as an encoder", "false")
	s.positions = Positions{Count: c.Size("max_position_embeddings", 8192)}

	e := s.encoder().layer("embeddings")
	x := e.in("norm").layerNorm(e.in("tok_embeddings").lookup(s.perToken("input_ids"), c.Size("vocab_size", 50368), width), n)

	rotate := map[string]func(graph.Value) graph.Value{
		fullAttention:    s.rotary(a, ropeTheta(c, fullAttention, checkpoint.Get(c, "global_rope_theta", 160000.0))),
		slidingAttention: s.rotary(a, ropeTheta(c, slidingAttention, checkpoint.Get(c, "local_rope_theta", 10000.0))),
	}
	window := c.Size("local_attention", 128) / 2
	if window == 0 {
		c.Reject("local_attention", "at least 2")
	}
	masks := map[string]graph.Attributes{slidingAttention: {"window": window}}
	for i := range c.Size("num_hidden_layers", 22) {
		l, kind, y := s.encoder().layer("layers", i), layerType(c, i), x
		if i > 0 { // The embeddings have just been normalized.
			y = l.in("attn_norm").layerNorm(x, n)
		}
		y = l.in("attn.Wqkv").linear(y, width, 3*width, attentionBias)
		q, k, v := s.slice(y, 1, 0, width), s.slice(y, 1, width, 2*width), s.slice(y, 1, 2*width, end)
		y = s.attendPacked(a, rotate[kind](q), rotate[kind](k), v, masks[kind], graph.Value{})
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

func layerType(c checkpoint.Config, layer int) string {
	if c.Has("layer_types") {
		types := checkpoint.Get[[]string](c, "layer_types", nil)
		if layer < len(types) && (types[layer] == fullAttention || types[layer] == slidingAttention) {
			return types[layer]
		}
		c.Reject("layer_types", fullAttention+" or "+slidingAttention+" for each layer")
	}
	if layer%c.Size("global_attn_every_n_layers", 3) == 0 {
		return fullAttention
	}
	return slidingAttention
}

func ropeTheta(c checkpoint.Config, kind string, fallback float64) float64 {
	rope := c.Object("rope_scaling").Over(c.Object("rope_parameters").Object(kind))
	for _, key := range []string{"rope_type", "type"} {
		rope.Only(key, `Tenon builds the rope type "default"`, `"default"`)
	}
	rope.Only("partial_rotary_factor", "Tenon rotates whole heads", "1", "1.0")
	return checkpoint.Get(rope, "rope_theta", fallback)
}

// rotary returns a function that turns each head's two halves by angles that grow with the position.
func (s scope) rotary(a attention, theta float64) func(graph.Value) graph.Value {
	frequencies := make([]float32, a.size/2)
	for i := range frequencies {
		// Rounded where torch rounds, since a late position multiplies any difference.
		frequencies[i] = 1 / float32(math.Pow(theta, float64(float32(2*i)/float32(a.size))))
	}
	positions := s.perToken("position_ids").Cast(tensor.Float32).Reshape(1, graph.Any, 1)
	angles := positions.Mul(s.Op("Constant", graph.Attributes{"value_floats": frequencies}))
	cos, sin := angles.Apply("Cos"), angles.Apply("Sin")
	return func(x graph.Value) graph.Value {
		return s.Op("RotaryEmbedding", graph.Attributes{"num_heads": a.heads}, x.Apply("Unsqueeze", s.Ints(0)), cos, sin).Squeeze(0)
	}
}
