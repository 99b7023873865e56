package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["dinov2"] = family{base: "dinov2", image: dinov2, heads: imageHeads} }

// dinov2 is ViT with a scale on each residual branch, for pictures of any size.
func dinov2(s scope) (graph.Value, int) {
	c := s.config
	width := c.Size("hidden_size", 768)
	n, a := norm{width, checkpoint.Get(c, "layer_norm_eps", 1e-6), true}, vitHeads(s, width)
	patch := c.Size("patch_size", 14)

	e := s.encoder().layer("embeddings")
	grid := e.in("patch_embeddings.projection").patches(s.pixels(graph.Any, graph.Any), patch, patch, width, true)
	x := s.sequence(e.weight("cls_token", 1, 1, width), grid, width)
	x = x.Add(resizedPositions(e, grid, c.Size("image_size", 224)/patch, width))

	for i := range c.Size("num_hidden_layers", 12) {
		l := s.encoder().layer("encoder.layer", i)
		x = vitAttention(l, l.in("norm1").layerNorm(x, n), a, width).Mul(l.weight("layer_scale1.lambda1", width)).Add(x)
		x = dinov2FeedForward(l.in("mlp"), l.in("norm2").layerNorm(x, n), width).Mul(l.weight("layer_scale2.lambda1", width)).Add(x)
	}
	x = s.encoder().in("layernorm").layerNorm(x, n)
	if s.head == RowLogits {
		return s.in("classifier").classifier(s.concat(1, s.classToken(x), s.meanPatch(x)), 2*width)
	}
	return s.classToken(x), width
}

// resizedPositions stretches the trained square of positions over a grid of patches.
func resizedPositions(e scope, grid graph.Value, side, width int) graph.Value {
	trained := e.weight("position_embeddings", 1, 1+side*side, width)
	square := e.slice(trained, 1, 1, end).Reshape(1, side, side, width).Transpose(0, 3, 1, 2)
	sizes := e.slice(grid.Apply("Shape"), 0, 2, 4)
	resized := e.Op("Resize", graph.Attributes{"mode": "cubic", "axes": []int{2, 3}}, square, graph.Value{}, graph.Value{}, sizes)
	return e.sequence(e.slice(trained, 1, 0, 1), resized, width)
}

func dinov2FeedForward(s scope, x graph.Value, width int) graph.Value {
	inner := int(float64(width) * checkpoint.Get(s.config, "mlp_ratio", 4.0))
	if !checkpoint.Get(s.config, "use_swiglu_ffn", false) {
		return s.in("fc2").dense(s.activate(s.in("fc1").dense(x, width, inner), "hidden_act", "gelu"), inner, width)
	}
	inner = (inner*2/3 + 7) / 8 * 8
	y := s.in("weights_in").dense(x, width, 2*inner)
	return s.in("weights_out").dense(silu(s.builder, s.slice(y, 2, 0, inner)).Mul(s.slice(y, 2, inner, end)), inner, width)
}
