package architecture

import (
	"math"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() {
	families["gemma3_text"] = family{base: "model", text: gemma3, heads: decoderHeads}
	// Of a model that also sees pictures, this is the part that reads text.
	families["gemma3"] = family{heads: decoderHeads, text: func(s scope) (graph.Value, int) {
		return gemma3(s.load(s.config.Object("text_config"), s.weights, "language_model.model").in("language_model"))
	}}
}

// gemma3 is Llama with a norm on each side of every branch, and mostly sliding layers.
func gemma3(s scope) (graph.Value, int) {
	c := s.config
	c.Only("attn_logit_softcapping", "Tenon does not cap attention's scores")
	c.Only("use_bidirectional_attention", "Tenon builds this family as a decoder", "false")
	width, layers, vocabulary := c.Size("hidden_size", 2304), c.Size("num_hidden_layers", 26), c.Size("vocab_size", 262208)
	n, g := norm{width: width, epsilon: checkpoint.Get(c, "rms_norm_eps", 1e-6)}, s.groups(8, width, 256)
	g.keyHeads = c.Size("num_key_value_heads", 4)
	each := norm{width: g.size, epsilon: n.epsilon}
	s.positions = Positions{Count: c.Size("max_position_embeddings", 131072)}
	s.keepPages(layers, g)

	scale := 1 / math.Sqrt(checkpoint.Get(c, "query_pre_attn_scalar", 256.0))
	options := map[string]graph.Attributes{fullAttention: {"scale": scale}, slidingAttention: with(s.window(4096), "scale", scale)}
	rotate := map[string]func(graph.Value) graph.Value{
		fullAttention:    s.rotary(g.size, ropeSettings(c, fullAttention), checkpoint.Get(c, "rope_theta", 1e6)),
		slidingAttention: s.rotary(g.size, c.Object("rope_parameters").Object(slidingAttention), checkpoint.Get(c, "rope_local_base_freq", 1e4)),
	}

	table := s.encoder().in("embed_tokens")
	x := table.lookup(s.perToken("input_ids"), vocabulary, width)
	x = x.Mul(x.Scalar(math.Sqrt(float64(width))))
	for i := range layers {
		l, kind := s.encoder().layer("layers", i), layerType(c, i, (i+1)%c.Size("sliding_window_pattern", 6) == 0)
		q, k, v := llama{}.project(l.in("self_attn"), l.in("input_layernorm").rmsNorm(x, n, 1), width, g)
		q, k = l.in("self_attn.q_norm").rmsNorm(q, each, 1), l.in("self_attn.k_norm").rmsNorm(k, each, 1)
		y := s.attendBack(i, g, rotate[kind](q), rotate[kind](k), v, options[kind], graph.Value{})
		y = l.in("self_attn.o_proj").linear(y, g.width(), width, checkpoint.Get(c, "attention_bias", false))
		x = l.in("post_attention_layernorm").rmsNorm(y, n, 1).Add(x)
		y = llama{}.feedForward(l.in("mlp"), l.in("pre_feedforward_layernorm").rmsNorm(x, n, 1), width, "hidden_activation", "gelu_pytorch_tanh")
		x = l.in("post_feedforward_layernorm").rmsNorm(y, n, 1).Add(x)
	}
	x, width = s.nextToken(s.encoder().in("norm").rmsNorm(s.sampled(x), n, 1), table, vocabulary, width, true)
	if limit := checkpoint.Get(c, "final_logit_softcapping", 0.0); limit != 0 && s.head == NextToken {
		x = x.Div(x.Scalar(limit)).Apply("Tanh").Mul(x.Scalar(limit))
	}
	return x, width
}
