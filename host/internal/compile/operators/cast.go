package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Cast", func(n *node) *ir.Tensor { return cast(n, targetDType(n)) }, "to", "saturate", "round_mode")
	define("CastLike", func(n *node) *ir.Tensor { return cast(n, n.In(1).DType) }, "saturate", "round_mode")
	define("BitCast", bitCast, "to")
}

func targetDType(n *node) abi.DType {
	n.Require("to")
	return n.DType("to", 0)
}

func cast(n *node, to abi.DType) *ir.Tensor {
	switch x := n.In(0); {
	case x.DType == to:
		return x
	case x.DType == abi.String && to.IsFloat():
		return castNumbers(n, castText(n, n.In(0), abi.Float64), to)
	case x.DType == abi.String || to == abi.String:
		return castText(n, n.In(0), to)
	default:
		return castNumbers(n, x, to)
	}
}

// float8Limits has the largest finite value of each signed 8-bit float.
var float8Limits = map[abi.DType]float64{
	abi.Float8E4M3FN: 448, abi.Float8E4M3FNUZ: 240, abi.Float8E5M2: 57344, abi.Float8E5M2FNUZ: 57344,
}

// castNumbers converts as the node's attributes say.
func castNumbers(n *node, x *ir.Tensor, to abi.DType) *ir.Tensor {
	limit, saturate := float8Limits[to], n.Flag("saturate", true)
	switch {
	case x.DType == abi.Bool:
	case to == abi.Float8E8M0:
		x = roundToPowerOfTwo(working(x), n.Choice("round_mode", "up", "down", "nearest"), saturate)
	case limit > 0 && saturate:
		wide := working(x)
		x = wide.Max(wide.Like(-limit)).Min(wide.Like(limit))
		if n.Opset < 24 && (to == abi.Float8E4M3FNUZ || to == abi.Float8E5M2FNUZ) { // ∞ became NaN
			x = wide.Unary(abi.Abs).Equal(wide.Like(math.Inf(1))).Select(wide, x)
		}
	}
	return x.Cast(to)
}

// roundToPowerOfTwo prepares x for the cast to Float8E8M0, which alone would round to
// the nearest.
func roundToPowerOfTwo(x *ir.Tensor, mode string, saturate bool) *ir.Tensor {
	x = x.Unary(abi.Abs)
	if lowest, highest := x.Like(0x1p-127), x.Like(0x1p127); saturate {
		x = x.Max(lowest).Min(highest)
	} else {
		x = highest.Less(x).Select(x.Like(math.NaN()), x)
	}
	switch nearest := x.Cast(abi.Float8E8M0).Cast(x.DType); mode {
	case "up":
		return nearest.Less(x).Select(nearest.Times(2), nearest)
	case "down":
		return x.Less(nearest).Select(nearest.Times(0.5), nearest)
	}
	return x
}

func bitCast(n *node) *ir.Tensor {
	x, to := n.In(0), targetDType(n)
	if x.DType.Bits() != to.Bits() || to == abi.String {
		ir.Fail("expected two dtypes of one width, got %v and %v", x.DType, to)
	}
	if to == abi.Bool { // which must be 0 or 1
		return n.Apply(abi.Bitcast{}, abi.Uint8, x.Shape, x).Cast(to)
	}
	return n.Apply(abi.Bitcast{}, to, x.Shape, x)
}
