package architecture

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is the layers that families share, each as torch.nn stores it.

// linear is torch's Linear.
func (s scope) linear(x graph.Value, in, out int, bias bool) graph.Value {
	return s.merged(x, in, bias, projection{s, out})[0]
}

// projection is a linear layer and its outputs.
type projection struct {
	scope
	out int
}

// merged applies linear layers to one input. Neighbours that are stored in one type become one
// product, which reads and rounds the input once, and has the threads meet once.
func (b *builder) merged(x graph.Value, in int, bias bool, layers ...projection) (results []graph.Value) {
	var weights, biases []*checkpoint.Weight
	for _, p := range layers {
		weights = append(weights, p.layer().require("weight", p.out, in))
		if bias {
			biases = append(biases, p.require("bias", p.out))
		}
	}
	for first, next := 0, 1; first < len(layers); first, next = next, next+1 {
		for next < len(layers) && sameType(weights[first], weights[next]) && (!bias || sameType(biases[first], biases[next])) {
			next++
		}
		y := x.MatMul(b.stack(weights[first:next]...).Cast(tensor.Float32).Transpose())
		if bias {
			y = y.Add(b.stack(biases[first:next]...).Cast(tensor.Float32))
		}
		results = append(results, b.columns(y, layers[first:next])...)
	}
	return results
}

func sameType(a, b *checkpoint.Weight) bool { return a.DType == b.DType && a.Blocks == b.Blocks }

// columns cuts the result of a merged product into those of its layers.
func (b *builder) columns(y graph.Value, layers []projection) (parts []graph.Value) {
	if len(layers) == 1 {
		return []graph.Value{y}
	}
	from := 0
	for _, p := range layers {
		parts = append(parts, b.slice(y, -1, from, from+p.out))
		from += p.out
	}
	return parts
}

// qkv applies the named layers that make queries, keys and values, all of one width.
func (s scope) qkv(x graph.Value, in, out int, bias bool, qName, kName, vName string) (q, k, v graph.Value) {
	y := s.merged(x, in, bias, projection{s.in(qName), out}, projection{s.in(kName), out}, projection{s.in(vName), out})
	return y[0], y[1], y[2]
}

// dense is a linear layer with a bias.
func (s scope) dense(x graph.Value, in, out int) graph.Value { return s.linear(x, in, out, true) }

// norm holds the settings of a model's layer norms.
type norm struct {
	width   int
	epsilon float64
	bias    bool
}

func (s scope) layerNorm(x graph.Value, n norm) graph.Value {
	s = s.layer()
	inputs := []graph.Value{x, s.weight("weight", n.width)}
	if n.bias {
		inputs = append(inputs, s.weight("bias", n.width))
	}
	return s.Op("LayerNormalization", graph.Attributes{"epsilon": n.epsilon}, inputs...)
}

// normalize gives each vector a length of 1, as torch's function of that name does.
func (b *builder) normalize(x graph.Value) graph.Value {
	length := x.Mul(x).Sum(-1).Apply("Sqrt")
	return x.Div(length.Apply("Max", length.Scalar(1e-12)))
}

// lookup is torch's Embedding. Only the rows that it reads are widened.
func (s scope) lookup(ids graph.Value, count, width int) graph.Value {
	return s.layer().stored("weight", count, width).Apply("Gather", ids).Cast(tensor.Float32)
}

// classifier is a linear layer with one output for each of the checkpoint's labels.
func (s scope) classifier(x graph.Value, width int) (graph.Value, int) {
	labels := len(Labels(s.config))
	return s.dense(x, width, labels), labels
}

// slice returns a range of one axis. Negative bounds count from the end.
func (b *builder) slice(x graph.Value, axis, from, to int) graph.Value {
	return x.Apply("Slice", b.Ints(from), b.Ints(to), b.Ints(axis))
}

// end is the bound of a slice that goes to the end of its axis.
const end = 1<<31 - 1

func (b *builder) concat(axis int, parts ...graph.Value) graph.Value {
	return b.Op("Concat", graph.Attributes{"axis": axis}, parts...)
}

// attention holds the sizes of a model's attention.
type attention struct{ heads, size int }

func (a attention) width() int { return a.heads * a.size }

// split returns x as [tokens, heads, size].
func (a attention) split(x graph.Value) graph.Value { return x.Reshape(0, a.heads, a.size) }

// heads divides a width among the number of heads that a key gives.
func (s scope) heads(key string, fallback, width int) attention {
	heads := s.config.Size(key, fallback)
	if width%heads != 0 {
		ir.Check(fmt.Errorf("%s: the width %d is no multiple of %s, %d", s.config.Name, width, key, heads))
	}
	return attention{heads, width / heads}
}

// The kinds of layer, as layer_types names them.
const (
	fullAttention    = "full_attention"
	slidingAttention = "sliding_attention"
)

// layerType returns a layer's kind. full decides it for a config that has no list.
func layerType(c checkpoint.Config, layer int, full bool) string {
	if c.Has("layer_types") {
		types := checkpoint.Get[[]string](c, "layer_types", nil)
		if layer < len(types) && (types[layer] == fullAttention || types[layer] == slidingAttention) {
			return types[layer]
		}
		c.Reject("layer_types", fullAttention+" or "+slidingAttention+" for each layer")
	}
	if full {
		return fullAttention
	}
	return slidingAttention
}

type activation func(*builder, graph.Value) graph.Value

func operator(name string, attributes graph.Attributes) activation {
	return func(b *builder, x graph.Value) graph.Value { return b.Op(name, attributes, x) }
}

var (
	gelu     = operator("Gelu", nil)
	tanhGelu = operator("Gelu", graph.Attributes{"approximate": "tanh"})
	relu     = operator("Relu", nil)
	silu     = operator("Swish", nil)
)

// activations has transformers' names.
var activations = map[string]activation{
	"gelu": gelu, "gelu_python": gelu,
	"gelu_new": tanhGelu, "gelu_fast": tanhGelu, "gelu_pytorch_tanh": tanhGelu, "gelu_python_tanh": tanhGelu, "gelu_accurate": tanhGelu,
	"quick_gelu": operator("Swish", graph.Attributes{"alpha": 1.702}),
	"relu":       relu,
	"relu2":      func(b *builder, x graph.Value) graph.Value { x = relu(b, x); return x.Mul(x) },
	"relu6":      func(_ *builder, x graph.Value) graph.Value { return x.Apply("Clip", x.Scalar(0), x.Scalar(6)) },
	"leaky_relu": operator("LeakyRelu", nil),
	"silu":       silu, "swish": silu,
	"hardswish": operator("HardSwish", nil),
	"mish":      operator("Mish", nil),
	"sigmoid":   operator("Sigmoid", nil),
	"tanh":      operator("Tanh", nil),
	"linear":    operator("Identity", nil),
}

// activate applies the activation that a key names.
func (s scope) activate(x graph.Value, key, fallback string) graph.Value {
	f := activations[checkpoint.Get(s.config, key, fallback)]
	if f == nil {
		s.config.Refuse(key, fmt.Sprintf("Tenon has %q", slices.Sorted(maps.Keys(activations))))
		return x
	}
	return f(s.builder, x)
}
