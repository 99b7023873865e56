package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["vit"] = family{base: "vit", image: vit, heads: imageHeads} }

func vit(s scope) (graph.Value, int) {
	c := s.config
	width, inner := c.Size("hidden_size", 768), c.Size("intermediate_size", 3072)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-12), true}, vitHeads(s, width)
	height, breadth := c.Sides("image_size", 224)
	patchHeight, patchBreadth := c.Sides("patch_size", 16)

	e := s.encoder().layer("embeddings")
	grid := e.in("patch_embeddings.projection").patches(s.pixels(height, breadth), patchHeight, patchBreadth, width, true)
	x := s.sequence(e.weight("cls_token", 1, 1, width), grid, width)
	x = x.Add(e.weight("position_embeddings", 1, 1+(height/patchHeight)*(breadth/patchBreadth), width))

	for i := range c.Size("num_hidden_layers", 12) {
		l := s.encoder().layer("encoder.layer", i)
		x = vitAttention(l, l.in("layernorm_before").layerNorm(x, n), a, width).Add(x)
		y := s.activate(l.in("intermediate.dense").dense(l.in("layernorm_after").layerNorm(x, n), width, inner), "hidden_act", "gelu")
		x = l.in("output.dense").dense(y, inner, width).Add(x)
	}
	x = s.encoder().in("layernorm").layerNorm(s.classToken(x), n)

	pooler := s.encoder().in("pooler.dense")
	switch {
	case s.head == RowLogits:
		return s.in("classifier").classifier(x, width)
	case pooler.find("weight") == nil: // A classifier is saved without one.
		return x, width
	}
	pooled := c.Size("pooler_output_size", width)
	return s.activate(pooler.dense(x, width, pooled), "pooler_act", "tanh"), pooled
}

func vitHeads(s scope, width int) attention {
	if s.config.Has("head_dim") {
		return attention{s.config.Size("num_attention_heads", 12), s.config.Size("head_dim", 1)}
	}
	return s.heads("num_attention_heads", 12, width)
}

// vitAttention is also that of DINOv2.
func vitAttention(l scope, x graph.Value, a attention, width int) graph.Value {
	q, k, v := l.in("attention.attention").qkv(x, width, a.width(), checkpoint.Get(l.config, "qkv_bias", true), "query", "key", "value")
	return l.in("attention.output.dense").dense(l.attend(a, q, k, v), a.width(), width)
}
