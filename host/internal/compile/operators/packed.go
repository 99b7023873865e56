package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Tenon's own operators, for texts that lie end to end with no padding.

func init() {
	define("tenon::PackedAttention", packedAttention, "scale", "causal", "window")
	define("tenon::ReduceRows", reduceRows, "reduction")
}

func packedAttention(n *node) *ir.Tensor {
	return n.PackedAttention(packedAttributes(n), n.In(0), n.In(1), n.In(2), n.In(3), n.Optional(4))
}

func packedAttributes(n *node) abi.PackedAttention {
	p := abi.PackedAttention{Scale: n.Float("scale", 0), Causal: n.Flag("causal", false), Window: n.Int("window", 0)}
	if !n.Has("scale") {
		p.Scale = 1 / math.Sqrt(float64(max(n.In(0).Dim(-1).Static(), 1)))
	}
	if p.Window < 0 {
		ir.Fail("expected a window of 0 or more, got %d", p.Window)
	}
	return p
}

func reduceRows(n *node) *ir.Tensor {
	folds := map[string]abi.Func{"sum": abi.Add, "mean": abi.Mean, "max": abi.Max}
	return n.In(0).ReduceRows(folds[n.Choice("reduction", "sum", "mean", "max")], n.In(1))
}
