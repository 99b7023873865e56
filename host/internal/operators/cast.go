package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Cast", func(n *node) *ir.Value { return cast(n, n.DType("to", 0)) }, "to", "saturate")
	define("CastLike", func(n *node) *ir.Value { return cast(n, n.In(1).DType) }, "saturate")
}

func cast(n *node, to abi.DType) *ir.Value {
	if to.IsFloat() && to.Bits() <= 8 {
		ir.Unsupported("cannot cast to %v", to)
	}
	return n.In(0).Cast(to)
}
