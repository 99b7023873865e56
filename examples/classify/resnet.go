package main

import (
	"cmp"
	"fmt"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// modelConfig is the part of config.json that the weights do not tell.
type modelConfig struct {
	Type   string           `json:"model_type"`
	Labels map[int64]string `json:"id2label"`
	// Depths has the number of blocks in each stage.
	Depths []int `json:"depths"`
	// Layer is "bottleneck", for blocks of three convolutions, or "basic", for two.
	Layer                  string `json:"layer_type"`
	DownsampleInFirstStage bool   `json:"downsample_in_first_stage"`
	DownsampleInBottleneck bool   `json:"downsample_in_bottleneck"`
}

// builder adds layers to a graph, and keeps the first error.
type builder struct {
	*graph.Graph
	config  modelConfig
	weights tensor.Map
	err     error
}

// resnet builds the network around weights that have the names of Transformers.
func resnet(config modelConfig, weights tensor.Map) (*graph.Graph, error) {
	b := &builder{Graph: graph.New(), config: config, weights: weights}
	x := b.Input("pixels", tensor.Float32, 1, 3, cropSide, cropSide)
	x = b.convolve(x, "resnet.embedder.embedder", 7, 2).Apply("Relu")
	x = b.Op("MaxPool", window(3, 2), x)
	for stage, depth := range config.Depths {
		for block := range depth {
			stride := 1
			if block == 0 && (stage > 0 || config.DownsampleInFirstStage) {
				stride = 2
			}
			x = b.block(x, fmt.Sprintf("resnet.encoder.stages.%d.layers.%d", stage, block), stride)
			if b.err != nil {
				return nil, b.err
			}
		}
	}
	x = x.Apply("GlobalAveragePool").Apply("Flatten")
	b.Output("scores", b.Op("Gemm", graph.Attributes{"transB": 1}, x, b.weight("classifier.1.weight"), b.weight("classifier.1.bias")))
	return b.Graph, b.err
}

func (b *builder) block(x graph.Value, name string, stride int) graph.Value {
	sides, strided := []int{3, 3}, 0
	if b.config.Layer == "bottleneck" {
		sides = []int{1, 3, 1}
		if !b.config.DownsampleInBottleneck {
			strided = 1
		}
	}
	y := x
	for i, side := range sides {
		if i > 0 {
			y = y.Apply("Relu")
		}
		step := 1
		if i == strided {
			step = stride
		}
		y = b.convolve(y, fmt.Sprintf("%s.layer.%d", name, i), side, step)
	}
	if b.weights[name+".shortcut.convolution.weight"] != nil {
		x = b.convolve(x, name+".shortcut", 1, stride)
	}
	return y.Add(x).Apply("Relu")
}

// convolve adds a convolution and its batch normalisation.
func (b *builder) convolve(x graph.Value, name string, side, stride int) graph.Value {
	x = b.Op("Conv", window(side, stride), x, b.weight(name+".convolution.weight"))
	norm := func(part string) graph.Value { return b.weight(name + ".normalization." + part) }
	return x.Apply("BatchNormalization", norm("weight"), norm("bias"), norm("running_mean"), norm("running_var"))
}

func window(side, stride int) graph.Attributes {
	pad := side / 2
	return graph.Attributes{"kernel_shape": []int{side, side}, "strides": []int{stride, stride}, "pads": []int{pad, pad, pad, pad}}
}

func (b *builder) weight(name string) graph.Value {
	t := b.weights.Tensor(name)
	if t == nil {
		b.err = cmp.Or(b.err, fmt.Errorf("model.safetensors has no weight %q", name))
	}
	return b.Constant(t).Cast(tensor.Float32)
}
