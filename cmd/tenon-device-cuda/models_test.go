package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// network is a graph with seeded weights, and inputs for it.
type network struct {
	*graph.Graph
	inputs tensor.Map
	seed   int
}

func newNetwork() *network { return &network{Graph: graph.New(), inputs: tensor.Map{}} }

// weights keeps results near 1 in size, if each sums fanIn products.
func (n *network) weights(fanIn int, shape ...int) graph.Value {
	n.seed++
	return n.Constant(noise(n.seed, 1/math.Sqrt(float64(fanIn)), shape...))
}

func (n *network) linear(x graph.Value, in, out int) graph.Value {
	return x.MatMul(n.weights(in, in, out)).Add(n.weights(4, out))
}

func (n *network) norm(x graph.Value, width int) graph.Value {
	return x.Apply("LayerNormalization", n.weights(1, width), n.weights(4, width))
}

func (n *network) conv(x graph.Value, in, out, side, stride int) graph.Value {
	pad := side / 2
	attributes := graph.Attributes{"strides": []int{stride, stride}, "pads": []int{pad, pad, pad, pad}}
	return n.Op("Conv", attributes, x, n.weights(in*side*side, out, in, side, side), n.weights(4, out))
}

func (n *network) attend(q, k, v, mask graph.Value, features int) graph.Value {
	scores := q.Transpose(0, 2, 1, 3).MatMul(k.Transpose(0, 2, 3, 1))
	scores = scores.Div(scores.Scalar(math.Sqrt(float64(features)))).Add(mask)
	return scores.Apply("Softmax").MatMul(v.Transpose(0, 2, 1, 3)).Transpose(0, 2, 1, 3)
}

const vocabulary = 50

// transformer is BERT's encoder in small.
func transformer() *graph.Graph {
	const width, heads = 48, 3
	n := newNetwork()
	ids := n.Input("ids", tensor.Int64, graph.Any, graph.Any)
	kept := n.Input("mask", tensor.Int64, graph.Any, graph.Any).Cast(tensor.Float32).Apply("Unsqueeze", n.Ints(1, 2))
	mask := kept.Scalar(1).Sub(kept).Mul(kept.Scalar(-math.MaxFloat32))
	x := n.norm(n.weights(1, vocabulary, width).Apply("Gather", ids), width)
	for range 2 {
		project := func() graph.Value { return n.linear(x, width, width).Reshape(0, 0, heads, width/heads) }
		attended := n.attend(project(), project(), project(), mask, width/heads).Reshape(0, 0, width)
		x = n.norm(n.linear(attended, width, width).Add(x), width)
		x = n.norm(n.linear(n.linear(x, width, 2*width).Apply("Gelu"), 2*width, width).Add(x), width)
	}
	n.Output("hidden", x)
	n.Output("mean", x.Mean(1))
	n.Output("classes", n.linear(x.Mean(1), width, 5).Apply("Softmax"))
	return n.Graph
}

func text(seed, batch, length int) tensor.Map {
	shape := []int{batch, length}
	return tensor.Map{
		"ids":  random(seed, shape, func(r *rand.Rand) int64 { return r.Int64N(vocabulary) }),
		"mask": random(seed, shape, func(r *rand.Rand) int64 { return min(r.Int64N(5), 1) }),
	}
}

// resNet has a stem, a basic block, a bottleneck that halves the image, and a classifier.
func resNet() *graph.Graph {
	n := newNetwork()
	x := n.conv(n.Input("image", tensor.Float32, graph.Any, 3, graph.Any, graph.Any), 3, 16, 7, 2).Apply("Relu")
	x = n.Op("MaxPool", graph.Attributes{"kernel_shape": []int{3, 3}, "strides": []int{2, 2}, "pads": []int{1, 1, 1, 1}}, x)
	x = n.conv(n.conv(x, 16, 16, 3, 1).Apply("Relu"), 16, 16, 3, 1).Add(x).Apply("Relu")
	narrow := n.conv(n.conv(x, 16, 8, 1, 1).Apply("Relu"), 8, 8, 3, 2).Apply("Relu")
	x = n.conv(narrow, 8, 32, 1, 1).Add(n.conv(x, 16, 32, 1, 2)).Apply("Relu")
	pooled := x.Apply("GlobalAveragePool").Apply("Flatten")
	n.Output("logits", n.Op("Gemm", graph.Attributes{"transB": 1}, pooled, n.weights(32, 10, 32), n.weights(4, 10)))
	return n.Graph
}

func picture(seed, batch, side int) tensor.Map {
	return tensor.Map{"image": noise(seed, 1, batch, 3, side, side+3)}
}

// Each shape is launched, captured and replayed, with new data every time. The second grows the
// stream's memory, and then the first comes back.
func TestModelsAgreeWithTheCPU(t *testing.T) {
	for _, library := range []string{"false", "true"} {
		t.Run("cublas="+library, func(t *testing.T) {
			r := newRig(t, settings{"cublas": library}, nil)
			encoder, classifier := r.load(transformer()), r.load(resNet())
			var worstText, worstPicture float64
			for seed, batch := range []int{1, 1, 1, 2, 2, 2, 1, 2, 1} {
				worstText = max(worstText, encoder.agree(text(seed, batch, 9*batch), tolerance))
				worstPicture = max(worstPicture, classifier.agree(picture(seed, batch, 16*batch), tolerance))
			}
			t.Logf("largest errors: transformer %.1e, ResNet %.1e", worstText, worstPicture)
		})
	}
}
