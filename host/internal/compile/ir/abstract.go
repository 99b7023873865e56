package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// An abstract graph is never run. It shows package rows a whole function at once, with a
// HostStep wherever a real graph would end its stage.

// NewAbstract returns an empty abstract graph.
func NewAbstract() *Graph {
	g := New()
	g.Abstract, g.Dims.Eager = true, true
	return g
}

// HostStep stands for one result of a step of the host.
type HostStep struct {
	// Routes says what becomes of each axis of each input.
	Routes [][]Route
	// Mask is the index of the input that is 0 at padding, or -1.
	Mask int
	// IsMask is set for a result that is 0 wherever the step has padded.
	IsMask bool
	// Filler is set, with IsMask, for a result of strings. It is the string that stands for 0.
	Filler *string
}

// Route is what a step does along one axis of an input.
type Route struct {
	// To is the axis of the result that it becomes, or -1.
	To int
	// Independent is set if each index is worked on alone, wherever it stands. Masked is
	// set if the indices at which the step's mask is 0 affect no other.
	Independent, Masked bool
}

// RowWise is what an operator returns in an abstract graph, in place of calling the host,
// if its step works on each index of the first few axes alone. The inputs and the result
// share those axes.
func (g *Graph) RowWise(axes int, dtype abi.DType, shape []dim.Expr, inputs ...*Tensor) *Tensor {
	return g.HostStep(RowWiseStep(axes, inputs...), dtype, shape, inputs...)
}

// RowWiseStep is the step of [Graph.RowWise], for an operator that has more to say.
func RowWiseStep(axes int, inputs ...*Tensor) HostStep {
	step := HostStep{Mask: -1}
	for _, in := range inputs {
		routes := make([]Route, in.Rank())
		for axis := range axes {
			routes[axis] = Route{To: axis, Independent: true}
		}
		step.Routes = append(step.Routes, routes)
	}
	return step
}

// HostStep adds a result of a step to an abstract graph.
func (g *Graph) HostStep(step HostStep, dtype abi.DType, shape []dim.Expr, inputs ...*Tensor) *Tensor {
	return g.keep(g.newValue(Tensor{Op: step, DType: dtype, Shape: shape, Inputs: inputs}))
}

// ChosenSize is a size that a step will choose when it runs.
type ChosenSize struct {
	dim.Expr
	// Padded is set if it is that of the longest row, to which the others are padded at
	// their ends. Otherwise it is the same whatever the rows are.
	Padded bool
}

// ChooseSize returns a symbol for a [ChosenSize].
func (g *Graph) ChooseSize(padded bool) dim.Expr {
	const guess = 13 // short enough for any model, and seldom one of its own sizes
	size := g.Dims.Size(guess)
	g.Symbols, g.Chosen = append(g.Symbols, Symbol{Input: -1, Expr: size}), append(g.Chosen, ChosenSize{size, padded})
	return size
}

// needsRun reports whether comparing a with b turns on a chosen size, which no guard can
// check. Comparing one with 0 or -1, as exporters do, does not.
func (g *Graph) needsRun(a, b dim.Expr) bool {
	isMarker := func(e dim.Expr) bool { return e == dim.Zero || e == dim.Const(-1) }
	return a != b && !isMarker(a) && !isMarker(b) &&
		slices.ContainsFunc(g.Chosen, func(size ChosenSize) bool { return a.Mentions(size.Expr) || b.Mentions(size.Expr) })
}

// FromShapes returns v's elements if they follow from shapes alone, and otherwise nil.
func (v *Tensor) FromShapes() []dim.Expr { return v.elements }
