package architecture

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func init() {
	families["clip"] = family{text: clipText, image: clipImage, heads: imageHeads}
	families["clip_text_model"] = family{text: clipText, heads: []Head{Pooled}}
	families["clip_vision_model"] = family{image: clipImage, heads: []Head{Pooled}}
}

// clipTower returns the scope of the "text" or the "vision" tower, with that tower's own config.
func clipTower(s scope, name string) scope {
	if checkpoint.Get(s.config, "model_type", "") == "clip" {
		own := s.config.Object(name + "_config")
		if s.config.Has(name + "_config_dict") { // Old files have both, and this one counts.
			own = s.config.Object(name + "_config_dict")
		}
		return s.load(own, s.weights, "").in(name + "_model")
	}
	return s.load(s.config, s.weights, name+"_model").encoder()
}

func clipText(s scope) (graph.Value, int) {
	t := clipTower(s, "text")
	c := t.config
	width := c.Size("hidden_size", 512)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-5), true}, t.heads("num_attention_heads", 8, width)
	s.positions = Positions{Count: c.Size("max_position_embeddings", 77), Last: clipEnd(checkpoint.Get(c, "eos_token_id", 49407))}

	e := t.layer("embeddings")
	x := e.in("token_embedding").lookup(s.perToken("input_ids"), c.Size("vocab_size", 49408), width)
	x = x.Add(e.in("position_embedding").lookup(s.perToken("position_ids"), s.positions.Count, width))
	x = clipEncoder(t, x, n, c.Size("intermediate_size", 2048), func(q, k, v graph.Value) graph.Value {
		return s.attendPacked(a, q, k, v, graph.Attributes{"causal": true}, graph.Value{})
	})
	return clipProject(s, "text_projection", t.in("final_layer_norm").layerNorm(s.lastTokens(x), n), width)
}

// clipEnd finds the token whose vector stands for the text. Old configs name the wrong id, 2,
// and mean the highest.
func clipEnd(eos int) func(ids []int64) int {
	return func(ids []int64) int {
		if eos == 2 {
			return slices.Index(ids, slices.Max(ids))
		}
		return max(slices.Index(ids, int64(eos)), 0)
	}
}

func clipImage(s scope) (graph.Value, int) {
	t := clipTower(s, "vision")
	c := t.config
	width, side, patch := c.Size("hidden_size", 768), c.Size("image_size", 224), c.Size("patch_size", 32)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-5), true}, t.heads("num_attention_heads", 12, width)

	e := t.layer("embeddings")
	grid := e.in("patch_embedding").patches(t.pixels(side, side), patch, patch, width, false)
	x := s.sequence(e.weight("class_embedding", width).Reshape(1, 1, width), grid, width)
	x = x.Add(e.weight("position_embedding.weight", 1+(side/patch)*(side/patch), width))
	x = t.in("pre_layrnorm").layerNorm(x, n) // spelled as the checkpoints do
	x = clipEncoder(t, x, n, c.Size("intermediate_size", 3072), func(q, k, v graph.Value) graph.Value { return s.attend(a, q, k, v) })
	if s.head == RowLogits {
		return s.in("classifier").classifier(s.meanPatch(x), width)
	}
	return clipProject(s, "visual_projection", t.in("post_layernorm").layerNorm(s.classToken(x), n), width)
}

func clipEncoder(t scope, x graph.Value, n norm, inner int, attend func(q, k, v graph.Value) graph.Value) graph.Value {
	for i := range t.config.Size("num_hidden_layers", 12) {
		l := t.layer("encoder.layers", i)
		y := attend(l.in("self_attn").qkv(l.in("layer_norm1").layerNorm(x, n), n.width, n.width, true, "q_proj", "k_proj", "v_proj"))
		x = l.in("self_attn.out_proj").dense(y, n.width, n.width).Add(x)
		y = l.activate(l.in("mlp.fc1").dense(l.in("layer_norm2").layerNorm(x, n), n.width, inner), "hidden_act", "quick_gelu")
		x = l.in("mlp.fc2").dense(y, inner, n.width).Add(x)
	}
	return x
}

// clipProject maps a tower's vector into the space that both share. A lone tower may be saved without that.
func clipProject(s scope, name string, x graph.Value, width int) (graph.Value, int) {
	if checkpoint.Get(s.config, "model_type", "") != "clip" && s.in(name).find("weight") == nil {
		return x, width
	}
	projected := s.config.Size("projection_dim", 512)
	return s.in(name).linear(x, width, projected, false), projected
}

// Match builds the logits of each picture against each text, for a model that has both
// networks. It takes their outputs, of the given width, as image_pooled and text_pooled.
func (m *Model) Match(width int) (*Network, error) {
	return m.build(func(s scope) (graph.Value, int) {
		unit := func(name string) graph.Value { return s.normalize(s.input(name, Type(tensor.Float32, Rows, width))) }
		return unit("image_pooled").MatMul(unit("text_pooled").Transpose()).Mul(s.weight("logit_scale").Apply("Exp")), graph.Any
	}, RowLogits)
}
