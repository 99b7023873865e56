package architecture

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is the modules that sentence-transformers stacks on a model.

// Module is an entry of modules.json.
type Module struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

// Class is the module's class without its package, which has moved between releases. It is
// empty for a class that is not sentence-transformers' own.
func (m Module) Class() string {
	if !strings.HasPrefix(m.Type, "sentence_transformers.") {
		return ""
	}
	return m.Type[strings.LastIndex(m.Type, ".")+1:]
}

// The features that modules read and write unless their configs name others.
const (
	tokenEmbeddings = "token_embeddings"
	// SentenceEmbedding is what an embedder returns, and Scores what a cross-encoder does.
	SentenceEmbedding = "sentence_embedding"
	Scores            = "scores"
)

type feature struct {
	graph.Value
	width int
}

// stack is the features that the modules so far have made.
type stack struct {
	*builder
	features map[string]feature
}

// Stack builds modules on the output of a network that ends in Hidden or Pooled, and returns
// the named feature as "vector". With no modules, it pools a row's tokens by the given mode.
//
// Some kinds of pooling take two more inputs: token_numbers counts each row's tokens from 1,
// and in_prompt is 1 for those of the prompt, which is never the whole row.
func Stack(folder checkpoint.Folder, modules []Module, head Head, width int, mode, result string) (*Network, error) {
	s := stack{newBuilder(folder), map[string]feature{}}
	return s.network("vector", Rows, func() (graph.Value, int) {
		x := s.input(head.Output(), Type(tensor.Float32, head.Axis(), width))
		s.features[map[Head]string{Hidden: tokenEmbeddings, Pooled: SentenceEmbedding}[head]] = feature{x, width}
		if head == Hidden && len(modules) == 0 {
			pooled, _ := s.poolBy(mode, x, graph.Value{})
			return pooled, width
		}
		for _, m := range modules {
			s.add(m)
		}
		y := s.feature(result)
		return y.Value, y.width
	})
}

func (s stack) feature(name string) feature {
	f, ok := s.features[name]
	if !ok {
		ir.Unsupported("modules.json: %q is needed, and the modules before give only %q", name, slices.Sorted(maps.Keys(s.features)))
	}
	return f
}

func (s stack) add(m Module) {
	folder, err := s.folder.Sub(m.Path)
	ir.Check(err)
	open := func(hasConfig, hasWeights bool) scope {
		config, err := folder.OptionalConfig("config.json")
		if hasConfig {
			config, err = folder.Config("config.json")
		}
		ir.Check(err)
		var weights checkpoint.Weights
		if hasWeights {
			weights, err = folder.Weights()
			ir.Check(err)
		}
		return s.load(config, weights, "").layer()
	}
	switch m.Class() {
	case "Pooling":
		s.features[SentenceEmbedding] = s.pool(open(true, false).config, s.feature(tokenEmbeddings))
	case "Dense":
		s.transform(open(true, true), denseModule)
	case "Normalize":
		s.transform(open(false, false), func(m scope, x feature) feature { return feature{m.normalize(x.Value), x.width} })
	case "LayerNorm":
		s.transform(open(true, true), func(m scope, x feature) feature {
			return feature{m.in("norm").layerNorm(x.Value, norm{x.width, 1e-5, true}), x.width}
		})
	case "Dropout": // It acts only in training.
	default:
		ir.Unsupported("modules.json: the module %s is not supported; Tenon has Transformer, Pooling, Dense, Normalize, LayerNorm and Dropout", m.Type)
	}
}

// transform applies a module that maps one feature to one.
func (s stack) transform(m scope, f func(scope, feature) feature) {
	from := checkpoint.Get(m.config, "module_input_name", SentenceEmbedding)
	s.features[checkpoint.Get(m.config, "module_output_name", from)] = f(m, s.feature(from))
}

// torchActivations has the classes of torch.nn, with their default arguments.
var torchActivations = map[string]string{
	"Identity": "linear", "Tanh": "tanh", "ReLU": "relu", "ReLU6": "relu6", "LeakyReLU": "leaky_relu",
	"GELU": "gelu", "SiLU": "silu", "Mish": "mish", "Hardswish": "hardswish", "Sigmoid": "sigmoid",
}

// TorchClass returns the name of a class of torch.nn from its full path, or "" for any other.
func TorchClass(path string) string {
	if !strings.HasPrefix(path, "torch.nn.") {
		return ""
	}
	return path[strings.LastIndex(path, ".")+1:]
}

func denseModule(m scope, x feature) feature {
	c := m.config
	if c.Size("in_features", x.width) != x.width {
		c.Reject("in_features", fmt.Sprintf("%d, the width that the module before gives", x.width))
	}
	out := c.Size("out_features", x.width)
	y := m.in("linear").linear(x.Value, x.width, out, checkpoint.Get(c, "bias", true))
	if activate := activations[torchActivations[TorchClass(checkpoint.Get(c, "activation_function", "torch.nn.Tanh"))]]; activate != nil {
		y = activate(m.builder, y)
	} else {
		c.Refuse("activation_function", fmt.Sprintf("Tenon has torch.nn's %q", slices.Sorted(maps.Keys(torchActivations))))
	}
	switch {
	case !checkpoint.Get(c, "use_residual", false):
		return feature{y, out}
	case out == x.width:
		return feature{y.Add(x.Value), out}
	}
	return feature{y.Add(m.in("residual").linear(x.Value, x.width, out, false)), out}
}

// poolingFlags are how older configs choose modes, in the order in which results are joined.
var poolingFlags = []struct{ key, mode string }{
	{"pooling_mode_cls_token", "cls"}, {"pooling_mode_max_tokens", "max"}, {"pooling_mode_mean_tokens", "mean"},
	{"pooling_mode_mean_sqrt_len_tokens", "mean_sqrt_len_tokens"}, {"pooling_mode_weightedmean_tokens", "weightedmean"},
	{"pooling_mode_lasttoken", "lasttoken"},
}

func poolingModes(c checkpoint.Config) (modes []string) {
	switch mode := checkpoint.Get[any](c, "pooling_mode", nil).(type) {
	case nil:
		for _, flag := range poolingFlags {
			if checkpoint.Get(c, flag.key, false) {
				modes = append(modes, flag.mode)
			}
		}
	case string:
		modes = []string{mode}
	default:
		modes = checkpoint.Get(c, "pooling_mode", modes)
	}
	if len(modes) == 0 {
		return []string{"mean"}
	}
	return modes
}

// pool joins the results of a Pooling module's modes.
func (b *builder) pool(c checkpoint.Config, x feature) feature {
	var prompt graph.Value
	if !checkpoint.Get(c, "include_prompt", true) {
		prompt = b.column("in_prompt")
	}
	var parts []graph.Value
	for _, mode := range poolingModes(c) {
		part, known := b.poolBy(mode, x.Value, prompt)
		if !known {
			c.Refuse("pooling_mode", "Tenon has cls, max, mean, mean_sqrt_len_tokens, weightedmean and lasttoken")
		}
		parts = append(parts, part)
	}
	return feature{b.concat(1, parts...), len(parts) * x.width}
}

// column returns a number for each token as float32[tokens, 1].
func (b *builder) column(name string) graph.Value {
	return b.perToken(name).Cast(tensor.Float32).Reshape(0, 1)
}

// poolBy pools each row. prompt is 1 for each token to leave out, or the zero Value for none.
func (b *builder) poolBy(mode string, x, prompt graph.Value) (_ graph.Value, known bool) {
	whole := prompt == graph.Value{}
	switch {
	case mode == "mean" && whole, mode == "max" && whole:
		return b.reduceRows(x, mode), true
	case mode == "cls" && whole:
		return b.firstTokens(x), true
	case mode == "lasttoken":
		return b.lastTokens(x), true
	case mode == "cls":
		skipped := b.reduceRows(prompt, "sum").Squeeze(1).Cast(tensor.Int64)
		return x.Apply("Gather", b.starts().Add(skipped)), true
	case mode == "max":
		return b.reduceRows(prompt.Cast(tensor.Bool).Apply("Where", x.Scalar(math.Inf(-1)), x), "max"), true
	}
	weights := b.column("token_numbers")
	if mode != "weightedmean" {
		weights = weights.Apply("Sign") // 1 for each token
	}
	if !whole {
		weights = weights.Mul(x.Scalar(1).Sub(prompt))
	}
	total := b.reduceRows(weights, "sum")
	if mode == "mean_sqrt_len_tokens" {
		total = total.Apply("Sqrt")
	}
	return b.reduceRows(x.Mul(weights), "sum").Div(total), slices.Contains([]string{"mean", "weightedmean", "mean_sqrt_len_tokens"}, mode)
}
