package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// CloseLoop ends the trip of an [ir.Loop] with the stores of its outputs and a Repeat. Their
// order matters and no input shows it, so only Materialize and Place may follow.
func CloseLoop(g *ir.Graph) {
	if g.Loop == nil {
		return
	}
	carried, outputs := g.Loop.Carried, g.Outputs
	count, next, rows := carried[0], outputs[:len(carried)], outputs[len(carried):]
	g.Origin = count.Origin
	for i, row := range rows {
		rows[i] = g.Blank(row.DType, slices.Insert(slices.Clone(row.Shape), 0, g.Loop.Trips)).StoreRow(count, row)
	}
	for i, v := range next {
		if v != carried[i] && is[ir.Carried](v.Base()) { // a store below may overwrite it
			next[i] = v.CopyOnDevice()
		}
	}
	for i, v := range carried {
		if next[i] != v {
			next[i] = v.Unsqueeze(0).StoreRow(g.Scalar(abi.Int64, 0), next[i]).Squeeze(0)
		}
		v.Op = abi.Copy{} // these are the program's first nodes, and run once
	}
	outputs[0] = g.Add(ir.Tensor{Op: abi.Repeat{From: len(carried)}, DType: abi.Int64, Inputs: slices.Clone(next[:2]), Params: []dim.Expr{g.Loop.Trips}})
}

// IsOneJob reports whether one device runs all of a graph that has been placed.
func IsOneJob(g *ir.Graph, refusal Refusal) bool {
	return len(g.Jobs) == 1 && !slices.ContainsFunc(g.Tensors, refusal.Refuses)
}
