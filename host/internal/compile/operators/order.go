package operators

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("ArgMax", argExtreme(true), "axis", "keepdims", "select_last_index")
	define("ArgMin", argExtreme(false), "axis", "keepdims", "select_last_index")
	define("TopK", topK, "axis", "k", "largest", "sorted")
}

func argExtreme(largest bool) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor {
		x, axis := n.In(0), n.Int("axis", 0)
		var index *ir.Tensor
		if n.Flag("select_last_index", false) {
			index = sizeAsScalar(n.Graph, x.Dim(axis).Plus(-1)).Sub(x.Reverse(axis).ArgSort(axis, dim.One, largest))
		} else {
			index = x.ArgSort(axis, dim.One, largest)
		}
		if n.Flag("keepdims", true) {
			return index
		}
		return index.Squeeze(axis)
	}
}

// topK always sorts, which is one of the orders that sorted = 0 allows.
func topK(n *node) []*ir.Tensor {
	x, axis, k := n.In(0), n.Int("axis", -1), dim.Const(n.Int("k", 0))
	if n.Opset >= 10 {
		k = n.Expr(1)
	} else {
		n.Require("k")
	}
	indices := x.ArgSort(axis, k, n.Flag("largest", true))
	return []*ir.Tensor{x.GatherElements(axis, indices), indices}
}
