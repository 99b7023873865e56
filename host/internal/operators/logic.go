package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Not", unary(abi.Not))
	define("And", folded(abi.And))
	define("Or", folded(abi.Or))
	define("Xor", folded(abi.Xor))
	define("Equal", comparison(abi.Equal, 0, 1))
	define("Less", comparison(abi.Less, 0, 1))
	define("LessOrEqual", comparison(abi.LessEqual, 0, 1))
	define("Greater", comparison(abi.Less, 1, 0))
	define("GreaterOrEqual", comparison(abi.LessEqual, 1, 0))
	define("IsNaN", func(n *node) *ir.Value { return isNaN(n.In(0)) })
	define("Where", func(n *node) *ir.Value { return n.In(0).Select(n.In(1), n.In(2)) })
}

func comparison(f abi.Func, left, right int) func(*node) *ir.Value {
	return func(n *node) *ir.Value { return n.In(left).Compare(f, n.In(right)) }
}

func isNaN(x *ir.Value) *ir.Value { return x.Equal(x).Unary(abi.Not) }
