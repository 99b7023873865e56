package operators

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// primitive returns the one primitive that steps a layer, if its attributes have one.
// activations has those of each direction in turn.
func (k cellKind) primitive(n *node, activations []string) (p abi.Recurrent, ok bool) {
	p = abi.Recurrent{Cell: k.cell, Reverse: n.Choice("direction", "forward", "reverse", "bidirectional") == "reverse"}
	if n.Flag("linear_before_reset", false) {
		p.Cell = abi.LateGRU
	}
	p.Func = abi.Func(strings.ToLower(activations[len(activations)-1]))
	for i, name := range activations {
		wanted := p.Func
		if k.cell != abi.RNN && i%len(k.activations) == 0 {
			wanted = abi.Sigmoid
		}
		if !strings.EqualFold(name, string(wanted)) {
			return p, false
		}
	}
	plain := !k.quantized && n.Float("clip", 0) <= 0 && !n.Flag("input_forget", false) && !n.Given(7)
	return p, plain && working(n.In(0)).DType == abi.Float32 && slices.Contains([]abi.Func{abi.Tanh, abi.Relu, abi.Sigmoid}, p.Func)
}

// whole lowers a layer to one product for all its inputs and a primitive for all its steps. It
// returns the outputs with the batch second, or nil if the device refuses the primitive.
func (k cellKind) whole(n *node, p abi.Recurrent) []*ir.Tensor {
	x, w, r := working(batchSecond(n, 0)), working(n.In(1)), working(n.In(2))
	steps, batch := x.Dim(0), x.Dim(1)
	directions, width, hidden := dim.Const(r.Dim(0).Static()), dim.Const(r.Dim(1).Static()), dim.Const(r.Dim(2).Static())
	projected := x.MatMul(w.Reshape(directions.Mul(width), x.Dim(2)).Transpose(1, 0))
	late := x.Like(0)
	if n.Given(3) {
		// Both biases are added once for all the steps, but for the part that a late reset scales.
		biases := working(n.In(3)).Reshape(n.In(3).Dim(0), dim.Const(2), width)
		bias := itemOf(biases, 1, 1)
		if p.Cell == abi.LateGRU {
			late = bias.Range(1, hidden.Times(2), width).Copy()
			bias = padAxis(bias.Range(1, dim.Zero, hidden.Times(2)), 1, dim.Zero, hidden, x.Like(0))
		}
		projected = projected.Add(bias.Add(itemOf(biases, 1, 0)).Reshape(directions.Mul(width)))
	}
	first := make([]*ir.Tensor, k.states)
	for i := range first {
		first[i] = x.Like(0)
		if n.Given(5 + i) {
			first[i] = working(batchSecond(n, 5+i))
		}
		first[i] = first[i].Expand(directions, batch, hidden).Transpose(1, 0, 2).Unsqueeze(0)
	}
	all := n.Recurrent(p, projected.Reshape(steps, batch, directions, width), r, n.Concat(0, first...), late, n.Optional(4))
	if all.IsRefused() {
		return nil
	}
	results := []*ir.Tensor{all.Slice(0, dim.Zero, steps, 1).Transpose(0, 2, 1, 3)}
	for i := range first {
		results = append(results, all.Slice(0, steps.Plus(i), dim.One, 1).Squeeze(0).Transpose(1, 0, 2))
	}
	return results
}
