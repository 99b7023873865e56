package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Not", unary(abi.Not))
	define("And", pairwise(abi.And))
	define("Or", pairwise(abi.Or))
	define("Xor", pairwise(abi.Xor))
	define("BitwiseNot", unary(abi.Not))
	define("BitwiseAnd", pairwise(abi.And))
	define("BitwiseOr", pairwise(abi.Or))
	define("BitwiseXor", pairwise(abi.Xor))
	define("BitShift", bitShift, "direction")
	define("Equal", comparison(abi.Equal, 0, 1))
	define("Less", comparison(abi.Less, 0, 1))
	define("LessOrEqual", comparison(abi.LessEqual, 0, 1))
	define("Greater", comparison(abi.Less, 1, 0))
	define("GreaterOrEqual", comparison(abi.LessEqual, 1, 0))
	define("IsNaN", func(n *node) *ir.Tensor { return isNaN(n.In(0)) })
	define("IsInf", isInf, "detect_negative", "detect_positive")
	define("Where", func(n *node) *ir.Tensor { return n.In(0).Select(n.In(1), n.In(2)) })
}

func comparison(f abi.Func, left, right int) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor { return n.In(left).Compare(f, n.In(right)) }
}

func isNaN(x *ir.Tensor) *ir.Tensor { return x.Equal(x).Unary(abi.Not) }

func isInf(n *node) *ir.Tensor {
	x := working(n.In(0)) // some narrow floats have no ∞ to compare with
	switch negative, positive := n.Flag("detect_negative", true), n.Flag("detect_positive", true); {
	case negative && positive:
		x = x.Unary(abi.Abs)
	case negative:
		x = x.Unary(abi.Neg)
	case !positive:
		return n.Scalar(abi.Bool, 0).Expand(x.Shape...)
	}
	return x.Equal(x.Like(math.Inf(1)))
}

func bitShift(n *node) *ir.Tensor {
	n.Require("direction")
	x, places, shift := n.In(0), n.In(1), abi.Shr
	if n.Choice("direction", "LEFT", "RIGHT") == "LEFT" {
		shift = abi.Shl
	}
	ir.SameDType(x, places)
	if !x.DType.IsInteger() || !x.DType.IsSigned() {
		return x.Binary(shift, places)
	}
	// Only unsigned integers shift, and zeros come in. Flipped bits make those ones.
	flip := x.Like(0)
	if shift == abi.Shr {
		flip = x.Less(flip).Select(x.Like(-1), flip)
	}
	return x.Binary(abi.Xor, flip).Cast(abi.Uint64).Binary(shift, places.Cast(abi.Uint64)).Cast(x.DType).Binary(abi.Xor, flip)
}
