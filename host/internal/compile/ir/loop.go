package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Loop makes a graph one trip of a loop, which its device repeats. The graph's outputs are
// the next value of each of Carried, and then rows, of which each trip adds one to a stack.
// The stage returns the last values, and the stacks with room for Trips rows.
type Loop struct {
	// Carried starts with the count of trips made and the condition, as [abi.Repeat] takes them.
	Carried []*Tensor
	// Trips is the most that one job makes.
	Trips dim.Expr
}

// Carried is its input in the first trip of a [Loop], and then what the trip before gave it.
// Neither lowering nor a pass can look through it.
type Carried struct{ Index int }

// Blank is memory that nothing has written yet. A device sees no node for it.
type Blank struct{}

// BeginLoop makes the graph a [Loop], and returns its count and its condition. It comes before
// any primitive, and so does each [Tensor.Carry].
func (g *Graph) BeginLoop() (count, condition *Tensor) {
	g.Loop = &Loop{}
	return g.Scalar(abi.Int64, 0).Carry(), g.Scalar(abi.Bool, 1).Carry()
}

// Carry adds a value that starts as v to the graph's loop.
func (v *Tensor) Carry() *Tensor {
	g := v.Graph
	carried := g.keep(g.newValue(Tensor{Op: Carried{len(g.Loop.Carried)}, Inputs: []*Tensor{v}, DType: v.DType, Shape: v.Shape}))
	g.Loop.Carried = append(g.Loop.Carried, carried)
	return carried
}

// Blank adds a tensor with arbitrary contents.
func (g *Graph) Blank(dtype abi.DType, shape []dim.Expr) *Tensor {
	return g.keep(g.newValue(Tensor{Op: Blank{}, DType: dtype, Shape: shape}))
}

// StoreRow applies [abi.StoreRow] to the rows v.
func (v *Tensor) StoreRow(index, x *Tensor) *Tensor {
	return v.Graph.Apply(abi.StoreRow{}, v.DType, v.Shape, v, index, x.Expand(v.Shape[1:]...))
}
