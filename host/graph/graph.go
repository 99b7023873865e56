// Package graph builds a model in Go, with no ONNX file.
//
//	g := graph.New()
//	x := g.Input("x", tensor.Float32, graph.Any, 4)
//	g.Output("y", x.MatMul(g.Constant(weights)).Apply("Relu"))
//	m, err := h.LoadGraph(ctx, g)
//
// The operators are ONNX's, at opset 27, and the model goes through the same passes
// and planner as one from a file. Building never fails: a mistake is kept, and
// reported when the graph is loaded or, if it is one of shapes or types, by its first run.
package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Graph is a model under construction. It is safe for concurrent use, and changing
// it does not affect a model that was loaded from it.
type Graph onnx.Draft

// Value is a tensor in a graph. As an operator's input, the zero Value stands for
// one that is left out.
type Value struct {
	graph *Graph
	name  string
}

// Any is the size of an axis that each run chooses.
const Any = -1

// New returns an empty graph.
func New() *Graph { return &Graph{} }

func (g *Graph) edit(edit func(model *onnx.Graph, newName func() string) error) {
	if g != nil { // the zero Value has none, and using what comes of it is the error
		(*onnx.Draft)(g).Edit(edit)
	}
}

// Input declares an input. With no shape it is a scalar.
func (g *Graph) Input(name string, dtype tensor.DType, shape ...int) Value {
	g.edit(func(model *onnx.Graph, _ func() string) error {
		t := &onnx.Type{DType: dtype, Ranked: true}
		for _, size := range shape {
			t.Shape = append(t.Shape, onnx.Dim{Size: size})
		}
		model.Inputs = append(model.Inputs, onnx.ValueInfo{Name: name, Type: t})
		if !dtype.Valid() || slices.ContainsFunc(shape, func(size int) bool { return size < Any }) {
			return fmt.Errorf("input %q: %v%v is no type of tensor", name, dtype, shape)
		}
		return checkName(name)
	})
	return Value{g, name}
}

// Output has the model return a value, under a name that no input or output has.
func (g *Graph) Output(name string, v Value) {
	g.edit(func(model *onnx.Graph, _ func() string) error {
		if v.graph != g {
			return fmt.Errorf("output %q is no value of this graph", name)
		}
		model.Nodes = append(model.Nodes, &onnx.Node{Op: "Identity", Inputs: []string{v.name}, Outputs: []string{name}})
		model.Outputs = append(model.Outputs, onnx.ValueInfo{Name: name})
		return checkName(name)
	})
}

func checkName(name string) error {
	if name == "" || strings.HasPrefix(name, "#") {
		return fmt.Errorf("expected a name that is not empty and does not start with #, got %q", name)
	}
	return nil
}

// Constant adds a copy of a tensor as it is now.
func (g *Graph) Constant(t *tensor.Tensor) Value { return g.initializer("", t) }

// Weight is Constant with a name, by which a model's config can make it a variable.
func (g *Graph) Weight(name string, t *tensor.Tensor) Value {
	g.edit(func(*onnx.Graph, func() string) error { return checkName(name) })
	return g.initializer(name, t)
}

func (g *Graph) initializer(name string, t *tensor.Tensor) Value {
	c, err := copyOf(t)
	v := Value{graph: g}
	g.edit(func(model *onnx.Graph, newName func() string) error {
		v.name = cmp.Or(name, newName())
		if err != nil {
			return fmt.Errorf("a constant: %w", err)
		}
		c.Name = v.name
		model.Initializers = append(model.Initializers, c)
		return nil
	})
	return v
}

// Ints adds an Int64 constant of rank 1, such as a shape or a list of axes.
func (g *Graph) Ints(elements ...int) Value {
	return g.Op("Constant", Attributes{"value_ints": elements})
}

func copyOf(t *tensor.Tensor) (c *onnx.Tensor, err error) {
	if t == nil {
		return nil, errors.New("the tensor is nil")
	}
	c = &onnx.Tensor{DType: t.DType(), Dims: t.Shape()}
	if c.DType == tensor.String {
		c.Strings, err = tensor.Read[string](t)
		return c, err
	}
	return c, t.ViewBytes(func(data []byte) error {
		c.Data = abi.Bytes(make([]uint64, (len(data)+7)/8))[:len(data)] // aligned for any dtype
		copy(c.Data, data)
		return nil
	})
}
