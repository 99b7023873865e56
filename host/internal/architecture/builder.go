package architecture

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// builder is one graph under construction. Like lowering, it stops with a panic that
// network recovers, so that a family reads like its paper.
type builder struct {
	*graph.Graph
	folder    checkpoint.Folder
	head      Head
	positions Positions
	// declared has the inputs and weights so far, by their names in the graph.
	declared map[string]graph.Value
	modules  []*module
	// gguf is nil unless the weights are in a GGUF file.
	gguf *ggufFamily

	// A decoder has these. pages is the state after the stores so far.
	pageType tensor.DType
	layout   state.Layout
	pages    graph.Value
}

// module is one config and its weights. A graph has several if sentence-transformers stacks them.
type module struct {
	config  checkpoint.Config
	weights checkpoint.Weights
	// base is the prefix of the encoder's weights, which is empty if there is no head.
	base string
	used map[string]bool
	// layers are the prefixes under which every weight must be used.
	layers []string
}

// scope is a place in a module's tree of weights, such as "encoder.layer.3.".
type scope struct {
	*builder
	*module
	prefix string
}

func newBuilder(folder checkpoint.Folder) *builder {
	return &builder{Graph: graph.New(), folder: folder, declared: map[string]graph.Value{}}
}

func (b *builder) load(config checkpoint.Config, weights checkpoint.Weights, base string) scope {
	m := &module{config: config, weights: weights, used: map[string]bool{}}
	for name := range weights {
		if strings.HasPrefix(name, base+".") {
			m.base = base + "."
		}
	}
	if b.gguf != nil { // Such a file has nothing but the model.
		m.layers, m.used["output.weight"] = []string{""}, true
	}
	b.modules = append(b.modules, m)
	return scope{builder: b, module: m}
}

// network runs build, and makes what it returns the graph's one output.
func (b *builder) network(output, axis string, build func() (graph.Value, int)) (*Network, error) {
	n := &Network{}
	err := ir.Try(func() {
		var y graph.Value
		y, n.Width = build()
		b.Output(output, y)
	})
	for _, m := range b.modules {
		err = cmp.Or(m.config.Err(), err, m.checkLeftovers()) // A bad key explains what follows it.
	}
	if err != nil {
		return nil, err
	}
	file, err := (*onnx.Draft)(b.Graph).File()
	if err != nil {
		return nil, err
	}
	if b.head != Stored {
		file.Graph.Outputs[0].Type = Type(tensor.Float32, axis, n.Width)
	}
	n.File, n.Positions, n.Layout = b.folder.File(file.Model), b.positions, b.layout
	return n, nil
}

// Type is that of a port whose first axis has a name. A size of [graph.Any] is free.
func Type(dtype tensor.DType, axis string, sizes ...int) *onnx.Type {
	t := &onnx.Type{DType: dtype, Ranked: true, Shape: []onnx.Dim{{Size: graph.Any, Name: axis}}}
	for _, size := range sizes {
		t.Shape = append(t.Shape, onnx.Dim{Size: size})
	}
	return t
}

func fixedType(dtype tensor.DType, sizes ...int) *onnx.Type {
	t := Type(dtype, "", sizes...)
	t.Shape = t.Shape[1:]
	return t
}

// input returns the input of a name, which it declares at the first call.
func (b *builder) input(name string, t *onnx.Type) graph.Value {
	return b.declare(name, func(g *onnx.Graph) { g.Inputs = append(g.Inputs, onnx.ValueInfo{Name: name, Type: t}) })
}

// declare returns the value of a name, and at the first call has define add it to the graph.
func (b *builder) declare(name string, define func(*onnx.Graph)) graph.Value {
	if _, ok := b.declared[name]; !ok {
		// Only Input hands out a value for a name, so declare one and take it back.
		b.declared[name] = b.Input(name, tensor.Float32)
		(*onnx.Draft)(b.Graph).Edit(func(g *onnx.Graph, _ func() string) error {
			g.Inputs = g.Inputs[:len(g.Inputs)-1]
			define(g)
			return nil
		})
	}
	return b.declared[name]
}

// in returns the scope of a part, such as in("attention.self") or in("layer", 3).
func (s scope) in(parts ...any) scope {
	for _, part := range parts {
		s.prefix += fmt.Sprint(part, ".")
	}
	return s
}

// layer is like in, for a part that runs whole. A weight under it that goes unused is an error,
// since the checkpoint then computes something that its config does not say.
func (s scope) layer(parts ...any) scope {
	s = s.in(parts...)
	s.layers = append(s.layers, s.prefix)
	return s
}

// skip notes that some tensors under the scope are no weights.
func (s scope) skip(names ...string) {
	for _, name := range names {
		s.used[s.prefix+name] = true
	}
}

// encoder returns the scope of the model without its head.
func (s scope) encoder() scope {
	s.prefix = s.base
	return s
}

// oldNames are what checkpoints from TensorFlow call a norm's weights.
var oldNames = map[string]string{"weight": "gamma", "bias": "beta"}

// spell returns a weight's name in the checkpoint's files.
func (s scope) spell(name string) string {
	if s.gguf != nil {
		return s.gguf.names.Replace(s.prefix + name)
	}
	return s.prefix + name
}

func (s scope) find(name string) *checkpoint.Weight {
	return cmp.Or(s.weights[s.spell(name)], s.weights[s.spell(oldNames[name])])
}

// require returns a weight that must have a shape, and notes that it is used.
func (s scope) require(name string, shape ...int) *checkpoint.Weight {
	t := s.find(name)
	switch {
	case t == nil:
		ir.Check(fmt.Errorf("the weight %q, which %s calls for, is missing", s.spell(name), s.config.Name))
	case !slices.Equal(t.Dims, shape):
		ir.Check(fmt.Errorf("the weight %q has the shape %v, and %s calls for %v", t.Name, t.Dims, s.config.Name, shape))
	case t.Blocks == "" && !slices.Contains([]tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16}, t.DType):
		ir.Unsupported("the weight %q is %v; Tenon reads float32, float16 and bfloat16", t.Name, t.DType)
	}
	s.used[t.Name] = true
	return t
}

// stack returns weights of one type, in that type, as one whose first axis runs through them all.
func (b *builder) stack(parts ...*checkpoint.Weight) graph.Value {
	first, shape := parts[0], slices.Clone(parts[0].Dims)
	whole := onnx.Tensor{Name: path.Join(path.Dir(first.Extent.Location), first.Name), DType: first.DType, Dims: shape, Extent: first.Extent}
	for _, part := range parts[1:] {
		whole.Name, whole.Extent = whole.Name+"+"+part.Name, onnx.Join(whole.Extent, part.Extent)
		shape[0] += part.Dims[0]
	}
	if first.Blocks != "" {
		whole.Dims = []int{int(whole.Extent.Size)}
	}
	w := b.declare(whole.Name, func(g *onnx.Graph) { g.Initializers = append(g.Initializers, &whole) })
	if first.Blocks != "" {
		return b.Op("tenon::Blocks", graph.Attributes{"format": first.Blocks, "shape": shape}, w)
	}
	return w
}

// stored returns a weight in the type that it is stored in.
func (s scope) stored(name string, shape ...int) graph.Value {
	return s.stack(s.require(name, shape...))
}

// weight returns a weight as float32.
func (s scope) weight(name string, shape ...int) graph.Value {
	return s.stored(name, shape...).Cast(tensor.Float32)
}

// buffers are saved beside weights, and either follow from the config or serve only in training.
var buffers = []string{"position_ids", "token_type_ids", "inv_freq", "mask_token", "num_batches_tracked"}

func (m *module) checkLeftovers() error {
	for _, name := range slices.Sorted(maps.Keys(m.weights)) {
		runs := slices.ContainsFunc(m.layers, func(layer string) bool { return strings.HasPrefix(name, layer) })
		if runs && !m.used[name] && !slices.Contains(buffers, name[strings.LastIndex(name, ".")+1:]) {
			return fmt.Errorf("the weight %q is left over: %s describes a layer without it", name, m.config.Name)
		}
	}
	return nil
}
