package passes

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// ReadWeights settles the form in which each node reads its weights. [Optimize] includes it, and a
// graph that is not optimised needs it too.
func ReadWeights(g *ir.Graph) {
	g.Rewrite(applyPrecision(g))
	g.Rewrite(readNarrowWeights)
	g.Rewrite(widenOtherWeights)
}

// readNarrowWeights has products and gathers read 16-bit weights and blocks as they are stored.
func readNarrowWeights(v *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case abi.MatMul:
		a, w := v.Inputs[0], v.Inputs[1]
		if narrow := w.Narrow(); narrow != nil {
			return v.Graph.Apply(abi.MixedMatMul{}, v.DType, v.Shape, a, narrow)
		}
		if !is[ir.Transpose](w) {
			return nil
		}
		if blocks, ok := w.Inputs[0].Op.(ir.Decode); ok && v.Precision() != ir.Float32 {
			return v.Graph.Apply(abi.QuantizedMatMul(blocks), v.DType, v.Shape, a, w.Inputs[0].Inputs[0])
		}
	case abi.Gather:
		table, indices := v.Inputs[0], v.Inputs[1]
		if narrow := table.Narrow(); narrow != nil {
			return narrow.Gather(op.Axis, indices).Cast(v.DType)
		}
		if blocks, ok := table.Op.(ir.Decode); ok && op.Axis == 0 {
			return v.Graph.Apply(abi.QuantizedGather(blocks), v.DType, v.Shape, table.Inputs[0], indices)
		}
	}
	return nil
}

// widenOtherWeights folds the deferred widenings that are still read.
func widenOtherWeights(v *ir.Tensor) *ir.Tensor {
	if wide := v.Widened(); wide != v {
		return wide
	}
	return nil
}
