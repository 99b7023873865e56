package host_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// freeSizes is how many sizes a random graph lets each run choose.
const freeSizes = 3

// randomValue is a float32 tensor of a random graph. A negative size is a symbol:
// −1 to −freeSizes are chosen by the run, and the others follow from those.
type randomValue struct {
	name  string
	shape []int
}

// randomGraph is a seeded model that is valid for all its free sizes.
type randomGraph struct {
	*rand.Rand
	nodes          []*onnx.Node
	constants      map[string]*onnx.Tensor
	inputs, values []randomValue
	outputs        []string
	names, symbols int
}

func newRandomGraph(seed int) *randomGraph {
	g := &randomGraph{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), constants: map[string]*onnx.Tensor{}, symbols: freeSizes}
	shape := make([]int, 2+g.IntN(3))
	for axis := range shape {
		shape[axis] = g.size()
	}
	g.values = append(g.values, g.input(shape...))
	for want := 4 + g.IntN(14); len(g.values) < want; {
		x := g.values[len(g.values)-1]
		if g.IntN(4) == 0 {
			x = pick(g, g.values...)
		}
		if y := pick(g, randomSteps...)(g, x); y.name != "" {
			g.values = append(g.values, y)
		}
	}
	for i, v := range g.values[1:] {
		if i+2 == len(g.values) || g.IntN(5) == 0 {
			g.outputs = append(g.outputs, v.name)
		}
	}
	return g
}

func pick[T any](g *randomGraph, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *randomGraph) size() int { return pick(g, -1, -2, -3, 1, 2, 3, 4, 6, 8, 17) }

func (g *randomGraph) symbol() int {
	g.symbols++
	return -g.symbols
}

func (g *randomGraph) name() string {
	g.names++
	return fmt.Sprint("t", g.names)
}

func (g *randomGraph) input(shape ...int) randomValue {
	g.inputs = append(g.inputs, randomValue{g.name(), shape})
	return g.inputs[len(g.inputs)-1]
}

func (g *randomGraph) constant(dtype abi.DType, data []byte, dims ...int) randomValue {
	name := g.name()
	g.constants[name] = &onnx.Tensor{Name: name, DType: dtype, Dims: dims, Data: data}
	return randomValue{name, dims}
}

func (g *randomGraph) ints(elements ...int) randomValue {
	return g.constant(abi.Int64, abi.Bytes(int64s(elements...)), len(elements))
}

func (g *randomGraph) scalar(x float32) randomValue {
	return g.constant(abi.Float32, abi.Bytes([]float32{x}))
}

// weights are small, so that sums of their products stay near 1.
func (g *randomGraph) weights(dims ...int) randomValue {
	elements := make([]float32, must(abi.Count(dims)))
	for i := range elements {
		elements[i] = g.Float32() - 0.5
	}
	return g.constant(abi.Float32, abi.Bytes(elements), dims...)
}

// partner returns something that broadcasts to x: an earlier value, an input or weights.
func (g *randomGraph) partner(x randomValue) randomValue {
	for range 3 {
		if v := pick(g, g.values...); slices.Equal(v.shape, x.shape) && v.name != x.name {
			return v
		}
	}
	shape, isInput := slices.Clone(x.shape[g.IntN(len(x.shape)+1):]), g.IntN(2) == 0
	for axis, size := range shape {
		if size < -freeSizes || size < 0 && !isInput || g.IntN(4) == 0 {
			shape[axis] = 1
		}
	}
	if isInput {
		return g.input(shape...)
	}
	return g.weights(shape...)
}

type settings = map[string]any

// op adds a node whose output has the given shape.
func (g *randomGraph) op(name string, attributes settings, shape []int, inputs ...randomValue) randomValue {
	y := randomValue{g.name(), shape}
	node := &onnx.Node{Op: name, Outputs: []string{y.name}}
	for _, in := range inputs {
		node.Inputs = append(node.Inputs, in.name)
	}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		node.Attributes = append(node.Attributes, &onnx.Attribute{Name: key, Value: attributes[key]})
	}
	g.nodes = append(g.nodes, node)
	return y
}

// each is op for an output of the first input's shape, and no attributes.
func (g *randomGraph) each(name string, inputs ...randomValue) randomValue {
	return g.op(name, nil, inputs[0].shape, inputs...)
}

func int64s(elements ...int) []int64 {
	wide := make([]int64, len(elements))
	for i, n := range elements {
		wide[i] = int64(n)
	}
	return wide
}

// model returns the nodes from one index up to another as a model. Its inputs are
// what they read from before, and its outputs what is read after.
func (g *randomGraph) model(from, to int) *onnx.Model {
	part, defined := &onnx.Graph{Nodes: g.nodes[from:to]}, map[string]bool{}
	for _, node := range part.Nodes {
		for _, name := range node.Inputs {
			if constant := g.constants[name]; !defined[name] && constant != nil {
				part.Initializers = append(part.Initializers, constant)
			} else if !defined[name] {
				part.Inputs = append(part.Inputs, onnx.ValueInfo{Name: name, Type: g.inputType(name)})
			}
			defined[name] = true
		}
		name := node.Outputs[0]
		defined[name] = true
		readLater := slices.ContainsFunc(g.nodes[to:], func(later *onnx.Node) bool { return slices.Contains(later.Inputs, name) })
		if readLater || slices.Contains(g.outputs, name) || node == g.nodes[to-1] {
			part.Outputs = append(part.Outputs, onnx.ValueInfo{Name: name})
		}
	}
	return &onnx.Model{Opsets: map[string]int{"": 21}, Graph: part}
}

// inputType is nil for what is no input of the whole graph.
func (g *randomGraph) inputType(name string) *onnx.Type {
	i := slices.IndexFunc(g.inputs, func(in randomValue) bool { return in.name == name })
	if i < 0 {
		return nil
	}
	t := &onnx.Type{DType: abi.Float32, Ranked: true}
	for _, size := range g.inputs[i].shape {
		t.Shape = append(t.Shape, onnx.Dim{Size: max(size, -1)})
	}
	return t
}

// plan cuts the graph at random into at most so many jobs, and returns their files.
func (g *randomGraph) plan(jobs int) (host.PlanConfig, host.LoadOption) {
	cuts := []int{0, len(g.nodes)}
	for range jobs - 1 {
		cuts = append(cuts, g.IntN(len(g.nodes)))
	}
	cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
	plan, files := host.PlanConfig{Outputs: g.outputs}, fstest.MapFS{}
	for i, to := range cuts[1:] {
		name := fmt.Sprint("part", i, ".onnx")
		files[name] = &fstest.MapFile{Data: onnxtest.Encode(g.model(cuts[i], to))}
		plan.Jobs = append(plan.Jobs, host.JobConfig{Model: name})
	}
	return plan, host.FromFS(files)
}

// sample returns inputs for the given free sizes.
func (g *randomGraph) sample(sizes [freeSizes]int) tensor.Map {
	inputs := tensor.Map{}
	for _, in := range g.inputs {
		shape := slices.Clone(in.shape)
		for axis, size := range shape {
			if size < 0 {
				shape[axis] = sizes[-size-1]
			}
		}
		inputs[in.name] = noise(g.Int(), shape...)
	}
	return inputs
}
