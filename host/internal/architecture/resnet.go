package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() { families["resnet"] = family{base: "resnet", image: resnet, heads: imageHeads} }

func resnet(s scope) (graph.Value, int) {
	c := s.config
	widths, depths := checkpoint.Get(c, "hidden_sizes", []int{256, 512, 1024, 2048}), checkpoint.Get(c, "depths", []int{3, 4, 6, 3})
	c.Only("layer_type", `Tenon has "basic" and "bottleneck"`, `"basic"`, `"bottleneck"`)
	if len(depths) != len(widths) {
		c.Reject("depths", "as long as hidden_sizes")
	}
	width := c.Size("embedding_size", 64)
	x := s.activate(s.encoder().layer("embedder.embedder").convNorm(s.pixels(graph.Any, graph.Any), 3, width, 7, 2), "hidden_act", "relu")
	x = s.Op("MaxPool", graph.Attributes{"kernel_shape": []int{3, 3}, "strides": []int{2, 2}, "pads": []int{1, 1, 1, 1}}, x)

	for stage, out := range widths {
		for i := range max(depths[stage], 1) {
			stride := 1
			if i == 0 && (stage > 0 || checkpoint.Get(c, "downsample_in_first_stage", false)) {
				stride = 2
			}
			x, width = residualBlock(s.encoder().layer("encoder.stages", stage, "layers", i), x, width, out, stride), out
		}
	}
	x = x.Apply("GlobalAveragePool").Squeeze(2, 3)
	if s.head == RowLogits {
		return s.in("classifier", 1).classifier(x, width)
	}
	return x, width
}

// residualBlock uses hidden_act only at its end, as transformers does.
func residualBlock(s scope, x graph.Value, in, out, stride int) graph.Value {
	var y graph.Value
	if checkpoint.Get(s.config, "layer_type", "bottleneck") == "basic" {
		y = s.in("layer", 0).convNorm(x, in, out, 3, stride).Apply("Relu")
		y = s.in("layer", 1).convNorm(y, out, out, 3, 1)
	} else {
		first, second, narrow := 1, stride, out/4
		if checkpoint.Get(s.config, "downsample_in_bottleneck", false) {
			first, second = stride, 1
		}
		y = s.in("layer", 0).convNorm(x, in, narrow, 1, first).Apply("Relu")
		y = s.in("layer", 1).convNorm(y, narrow, narrow, 3, second).Apply("Relu")
		y = s.in("layer", 2).convNorm(y, narrow, out, 1, 1)
	}
	if in != out || stride != 1 {
		x = s.in("shortcut").convNorm(x, in, out, 1, stride)
	}
	return s.activate(y.Add(x), "hidden_act", "relu")
}

// convNorm is a convolution with no bias, and a batch norm.
func (s scope) convNorm(x graph.Value, in, out, kernel, stride int) graph.Value {
	pad, n := kernel/2, s.in("normalization")
	x = s.Op("Conv", graph.Attributes{"strides": []int{stride, stride}, "pads": []int{pad, pad, pad, pad}}, x, s.weight("convolution.weight", out, in, kernel, kernel))
	return x.Apply("BatchNormalization", n.weight("weight", out), n.weight("bias", out), n.weight("running_mean", out), n.weight("running_var", out))
}
