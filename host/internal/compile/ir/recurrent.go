package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Recurrent applies [abi.Recurrent]. bias is for [abi.LateGRU] alone, and lengths may be nil.
func (g *Graph) Recurrent(p abi.Recurrent, x, weights, first, bias, lengths *Tensor) *Tensor {
	SameDType(x, weights, first)
	gates, states := p.Cell.Sizes()
	has := func(v *Tensor, shape ...dim.Expr) bool { return slices.EqualFunc(v.Shape, shape, dim.Expr.Is) }
	steps, batch, directions, hidden := x.Dim(0), x.Dim(1), weights.Dim(0), weights.Dim(2)
	if !has(x, steps, batch, directions, hidden.Times(gates)) || !has(weights, directions, hidden.Times(gates), hidden) ||
		!has(first, dim.Const(states), batch, directions, hidden) {
		Fail("the input %v, the weights %v and the states %v do not fit a cell of %d gates", x, weights, first, gates)
	}
	inputs := []*Tensor{x, weights, first}
	if p.Cell == abi.LateGRU {
		inputs = append(inputs, bias.Expand(directions, hidden))
	}
	if p.Masked = lengths != nil; p.Masked {
		inputs = append(inputs, lengths.AsIndices().Reshape(batch))
	}
	return g.Apply(p, x.DType, []dim.Expr{steps.Plus(states), batch, directions, hidden}, inputs...)
}

// IsRefused reports whether v is a primitive that its job's device has said it cannot run.
func (v *Tensor) IsRefused() bool {
	_, isPrimitive := v.Op.(abi.Primitive)
	return isPrimitive && v.Graph.Refuses != nil && v.Graph.Refuses(v)
}
