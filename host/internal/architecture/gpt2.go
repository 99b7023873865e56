package architecture

import (
	"math"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["gpt2"] = family{base: "transformer", text: gpt2, heads: decoderHeads} }

func gpt2(s scope) (graph.Value, int) {
	c := s.config
	width, layers, vocabulary := c.Size("n_embd", 768), c.Size("n_layer", 12), c.Size("vocab_size", 50257)
	inner, n := c.Size("n_inner", 4*width), norm{width, checkpoint.Get(c, "layer_norm_epsilon", 1e-5), true}
	a := s.heads("n_head", 12, width)
	g := groups{a, a.heads}
	s.positions = Positions{Count: c.Size("n_positions", 1024)}
	s.keepPages(layers, g)

	table := s.encoder().in("wte")
	x := table.lookup(s.perToken("input_ids"), vocabulary, width)
	x = x.Add(s.encoder().in("wpe").lookup(s.perToken("position_ids"), s.positions.Count, width))
	for i := range layers {
		l := s.encoder().layer("h", i)
		l.skip("attn.bias", "attn.masked_bias") // Old files hold the causal mask.
		y := l.in("attn.c_attn").conv1D(l.in("ln_1").layerNorm(x, n), width, 3*width)
		part := func(i int) graph.Value { return a.split(s.slice(y, 1, i*width, (i+1)*width)) }
		y = s.attendBack(i, g, part(0), part(1), part(2), graph.Attributes{"scale": gpt2Scale(c, a, i)}, graph.Value{})
		x = l.in("attn.c_proj").conv1D(y, width, width).Add(x)
		y = s.activate(l.in("mlp.c_fc").conv1D(l.in("ln_2").layerNorm(x, n), width, inner), "activation_function", "gelu_new")
		x = l.in("mlp.c_proj").conv1D(y, inner, width).Add(x)
	}
	return s.nextToken(s.encoder().in("ln_f").layerNorm(s.sampled(x), n), table, vocabulary, width, true)
}

func gpt2Scale(c checkpoint.Config, a attention, layer int) float64 {
	scale := 1.0
	if checkpoint.Get(c, "scale_attn_weights", true) {
		scale /= math.Sqrt(float64(a.size))
	}
	if checkpoint.Get(c, "scale_attn_by_inverse_layer_idx", false) {
		scale /= float64(layer + 1)
	}
	return scale
}

// conv1D is a dense layer whose weight transformers stores as [in, out].
func (s scope) conv1D(x graph.Value, in, out int) graph.Value {
	if s.gguf != nil {
		return s.dense(x, in, out)
	}
	return x.MatMul(s.weight("weight", in, out)).Add(s.weight("bias", out))
}
