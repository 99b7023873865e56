// Package ir is a model as a graph of primitives over symbolic shapes.
//
// Each method that builds a value is also that primitive's shape rule, and folds it
// if its inputs are constants. Besides the primitives there are views (Reshape,
// Transpose, Slice, Expand), which become strides and cost nothing at run time.
//
// Methods panic when shapes or dtypes do not fit, so operators
// compose like arithmetic. [Try] turns that back into an error.
package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Graph is one stage of a run: as much as can be planned before any of it has run.
type Graph struct {
	Dims *dim.Table
	// Symbols says where each symbol of Dims is read from.
	Symbols []Symbol
	// Abstract is set for a graph from [NewAbstract], and Chosen has the sizes that its steps choose.
	Abstract bool
	Chosen   []ChosenSize
	// Tensors are in an order in which they can run. Some may be dead.
	Tensors []*Tensor
	Outputs []*Tensor
	// Jobs are those that the stage has some part of, in order.
	Jobs []*JobTag
	// Marks are all the tensors that jobs hand on by name, dead ones included.
	Marks []*Tensor
	// Lexicon has the strings of the constants.
	Lexicon value.Lexicon
	// Origin is given to each new value.
	Origin Origin
	// Loop is nil unless the device repeats the graph.
	Loop *Loop
	// Refuses, unless it is nil, asks a primitive's device about it. See [Tensor.IsRefused].
	Refuses func(*Tensor) bool
}

// Origin says where a value comes from.
type Origin struct {
	Label string
	Job   *JobTag
}

// JobTag is one model's part in a plan.
type JobTag struct {
	Name, Device string
	Precision    Precision
	// Tally, unless it is nil, counts the products that Precision rounds.
	Tally *Tally
	// Reason is set if Device is not the one that was asked for, and says why.
	Reason string
}

// Tensor is a tensor, and the operation that yields it.
type Tensor struct {
	// Op is an abi.Primitive, an *[Input], a *[Constant], a view, a [Decode], a [Concat], a [ReplaceLayer], a [Carried],
	// a [Blank] or a [HostStep].
	Op       any
	Inputs   []*Tensor
	Params   []dim.Expr
	Epilogue []abi.Step
	DType    abi.DType
	Shape    []dim.Expr
	Origin
	Graph *Graph

	// elements is the content of a small tensor that follows from shapes.
	elements    []dim.Expr
	uses        int
	replacement *Tensor
	// widened is the result of a deferred widening, once something has needed it.
	widened *Constant
}

// New returns an empty graph.
func New() *Graph { return &Graph{Dims: dim.NewTable(), Lexicon: value.Lexicon{}} }

// Apply adds a primitive whose shape the caller has worked out.
func (g *Graph) Apply(p abi.Primitive, dtype abi.DType, shape []dim.Expr, inputs ...*Tensor) *Tensor {
	return g.Add(Tensor{Op: p, DType: dtype, Shape: shape, Inputs: inputs})
}

// Add adds a value, or the constant that it comes to.
func (g *Graph) Add(template Tensor) *Tensor {
	v := g.newValue(template)
	if _, ok := v.Op.(abi.Primitive); ok {
		if err := reference.Supports(v.Node()); err != nil {
			Unsupported("%v", err)
		}
	}
	if folded := v.fold(); folded != nil {
		return folded
	}
	if v.elements = v.deriveElements(knownElements, true); v.elements != nil {
		if constants, ok := dim.Constants(v.elements); ok {
			return v.constantOf(constants)
		}
	}
	return g.keep(v)
}

func (g *Graph) newValue(template Tensor) *Tensor {
	_, err := abi.Count(dim.Hints(template.Shape))
	Check(err)
	return &Tensor{
		Op: template.Op, Inputs: template.Inputs, Params: template.Params, Epilogue: template.Epilogue,
		DType: template.DType, Shape: template.Shape, Origin: g.Origin, Graph: g,
	}
}

func (g *Graph) keep(v *Tensor) *Tensor {
	for _, in := range v.Inputs {
		in.uses++
	}
	g.Tensors = append(g.Tensors, v)
	return v
}

// Node returns a primitive's value as a device sees it, but for its buffers.
func (v *Tensor) Node() *abi.Node {
	node := &abi.Node{
		Label:     v.Label,
		Primitive: v.Op.(abi.Primitive),
		Outputs:   []abi.Operand{v.Operand()},
		Epilogue:  v.Epilogue,
		Params:    len(v.Params),
	}
	for _, in := range v.Inputs {
		node.Inputs = append(node.Inputs, in.Operand())
	}
	return node
}

// Operand returns v's dtype and rank as a device sees them.
func (v *Tensor) Operand() abi.Operand {
	return abi.Operand{DType: value.Stored(v.DType), Rank: v.Rank()}
}

// Rank is the number of axes.
func (v *Tensor) Rank() int { return len(v.Shape) }

// Len is the number of elements.
func (v *Tensor) Len() dim.Expr { return dim.Product(v.Shape) }

// Axis checks an axis, which counts from the end if it is negative, and returns it
// counted from the start.
func (v *Tensor) Axis(axis int) int {
	if axis < -v.Rank() || axis >= v.Rank() {
		Fail("%v has no axis %d", v, axis)
	}
	return (axis + v.Rank()) % v.Rank()
}

// Dim is the size of an axis.
func (v *Tensor) Dim(axis int) dim.Expr { return v.Shape[v.Axis(axis)] }

// String gives the dtype and the shape for the inputs at hand.
func (v *Tensor) String() string { return value.Describe(v.DType, dim.Hints(v.Shape)) }
