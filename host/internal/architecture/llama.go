package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

// llama is how one of Llama's kin departs from it.
type llama struct {
	// The defaults of rms_norm_eps and head_dim. Without the second, the heads divide the width.
	epsilon  float64
	headSize int
	// qkvBias puts a bias on the queries, keys and values whatever the config says.
	qkvBias bool
	// headNorms normalizes each head's queries and keys.
	headNorms bool
	// joined has one weight for the queries, keys and values, and one for the gate and its partner.
	joined bool
	// slides reports whether a layer sees only the last sliding_window tokens. It may be nil.
	slides func(c checkpoint.Config, layer int) bool
}

func init() {
	always := func(checkpoint.Config, int) bool { return true }
	for name, l := range map[string]llama{
		"llama":   {epsilon: 1e-6},
		"mistral": {epsilon: 1e-6, slides: mistralSlides},
		"phi3":    {epsilon: 1e-5, slides: always, joined: true},
		"qwen2":   {epsilon: 1e-6, slides: qwenSlides, qkvBias: true},
		"qwen3":   {epsilon: 1e-6, slides: qwenSlides, headNorms: true, headSize: 128},
	} {
		families[name] = family{base: "model", text: l.build, heads: decoderHeads}
	}
}

func mistralSlides(c checkpoint.Config, layer int) bool {
	return layerType(c, layer, false) == slidingAttention
}

func qwenSlides(c checkpoint.Config, layer int) bool {
	return checkpoint.Get(c, "use_sliding_window", false) &&
		layerType(c, layer, layer < checkpoint.Get(c, "max_window_layers", 28)) == slidingAttention
}

func (f llama) build(s scope) (graph.Value, int) {
	c := s.config
	width, layers, vocabulary := c.Size("hidden_size", 4096), c.Size("num_hidden_layers", 32), c.Size("vocab_size", 32000)
	n, g := norm{width: width, epsilon: checkpoint.Get(c, "rms_norm_eps", f.epsilon)}, s.groups(32, width, f.headSize)
	s.positions = Positions{Count: c.Size("max_position_embeddings", 2048)}
	s.keepPages(layers, g)
	rotate := s.rotary(g.size, ropeSettings(c, fullAttention), checkpoint.Get(c, "rope_theta", 10000.0))

	table := s.encoder().in("embed_tokens")
	x := table.lookup(s.perToken("input_ids"), vocabulary, width)
	for i := range layers {
		l := s.encoder().layer("layers", i)
		q, k, v := f.project(l.in("self_attn"), l.in("input_layernorm").rmsNorm(x, n, 0), width, g)
		if f.headNorms {
			each := norm{width: g.size, epsilon: n.epsilon}
			q, k = l.in("self_attn.q_norm").rmsNorm(q, each, 0), l.in("self_attn.k_norm").rmsNorm(k, each, 0)
		}
		var options graph.Attributes
		if f.slides != nil && f.slides(c, i) {
			options = s.window(0)
		}
		y := s.attendBack(i, g, rotate(q), rotate(k), v, options, graph.Value{})
		x = l.in("self_attn.o_proj").linear(y, g.width(), width, checkpoint.Get(c, "attention_bias", false)).Add(x)
		if i == layers-1 { // No later key or value needs the other tokens.
			x = s.sampled(x)
		}
		x = f.feedForward(l.in("mlp"), l.in("post_attention_layernorm").rmsNorm(x, n, 0), width, "hidden_act", "silu").Add(x)
	}
	return s.nextToken(s.encoder().in("norm").rmsNorm(x, n, 0), table, vocabulary, width, false)
}

// groups reads the sizes of attention. heads and size are defaults, and size may be 0.
func (s scope) groups(heads, width, size int) groups {
	a := attention{s.config.Size("num_attention_heads", heads), s.config.Size("head_dim", size)}
	if a.size == 0 {
		a = s.heads("num_attention_heads", heads, width)
	}
	g := groups{a, s.config.Size("num_key_value_heads", a.heads)}
	if a.heads%g.keyHeads != 0 {
		s.config.Reject("num_key_value_heads", "a divisor of num_attention_heads")
	}
	return g
}

// window returns the options of a layer that slides. A fallback of 0 is no window.
func (s scope) window(fallback int) graph.Attributes {
	switch tokens := s.config.Size("sliding_window", fallback); tokens {
	case 0:
		return nil
	case 1:
		s.config.Reject("sliding_window", "at least 2")
		return nil
	default:
		return graph.Attributes{"window": tokens - 1}
	}
}

// project returns the queries, keys and values, as [tokens, heads, size].
func (f llama) project(s scope, x graph.Value, width int, g groups) (q, k, v graph.Value) {
	bias, queries, keys := f.qkvBias || checkpoint.Get(s.config, "attention_bias", false), g.width(), g.keyHeads*g.size
	y := f.apply(s, x, width, bias, "qkv_proj", projection{s.in("q_proj"), queries}, projection{s.in("k_proj"), keys}, projection{s.in("v_proj"), keys})
	return y[0].Reshape(0, g.heads, g.size), y[1].Reshape(0, g.keyHeads, g.size), y[2].Reshape(0, g.keyHeads, g.size)
}

// feedForward is gated by the activation that a key names.
func (f llama) feedForward(s scope, x graph.Value, width int, key, fallback string) graph.Value {
	inner, bias := s.config.Size("intermediate_size", 11008), checkpoint.Get(s.config, "mlp_bias", false)
	y := f.apply(s, x, width, bias, "gate_up_proj", projection{s.in("gate_proj"), inner}, projection{s.in("up_proj"), inner})
	return s.in("down_proj").linear(s.activate(y[0], key, fallback).Mul(y[1]), inner, width, bias)
}

// apply applies layers to one input. Some families store them as one layer, under the name joined.
func (f llama) apply(s scope, x graph.Value, width int, bias bool, joined string, layers ...projection) []graph.Value {
	if !f.joined {
		return s.merged(x, width, bias, layers...)
	}
	out := 0
	for _, p := range layers {
		out += p.out
	}
	return s.columns(s.in(joined).linear(x, width, out, bias), layers)
}
