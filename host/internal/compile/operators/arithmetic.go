package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	for name, f := range map[string]abi.Func{
		"Neg": abi.Neg, "Abs": abi.Abs, "Sign": abi.Sign, "Floor": abi.Floor, "Ceil": abi.Ceil, "Round": abi.Round,
		"Sqrt": abi.Sqrt, "Reciprocal": abi.Reciprocal, "Exp": abi.Exp, "Log": abi.Log, "Erf": abi.Erf,
		"Sin": abi.Sin, "Cos": abi.Cos, "Tan": abi.Tan, "Asin": abi.Asin, "Acos": abi.Acos, "Atan": abi.Atan,
		"Sinh": abi.Sinh, "Cosh": abi.Cosh, "Asinh": abi.Asinh, "Acosh": abi.Acosh, "Atanh": abi.Atanh,
	} {
		define(name, unary(f))
	}
	for name, f := range map[string]abi.Func{"Add": abi.Add, "Sub": abi.Sub, "Mul": abi.Mul, "Div": abi.Div} {
		define(name, pairwise(f))
	}
	define("Sum", folded(abi.Add))
	define("Min", folded(abi.Min))
	define("Max", folded(abi.Max))
	define("Mean", mean)
	define("Mod", mod, "fmod")
	define("Pow", pow)
	define("Log1p", formula(log1p))
	define("Expm1", formula(expm1))
}

func unary(f abi.Func) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor { return n.In(0).Unary(f) }
}

func pairwise(f abi.Func) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor {
		if n.NumInputs() != 2 {
			ir.Fail("expected 2 inputs, got %d", n.NumInputs())
		}
		return n.In(0).Binary(f, n.In(1))
	}
}

// folded applies a function of two arguments across all the inputs, from the left.
func folded(f abi.Func) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor {
		y := n.In(0)
		for _, x := range n.Inputs()[1:] {
			y = y.Binary(f, x)
		}
		return y
	}
}

func mean(n *node) *ir.Tensor {
	ir.SameDType(n.Inputs()...)
	sum := working(n.In(0))
	for _, x := range n.Inputs()[1:] {
		sum = sum.Add(working(x))
	}
	return sum.Div(sum.Like(float64(n.NumInputs()))).Cast(n.In(0).DType)
}

func mod(n *node) *ir.Tensor {
	if n.Flag("fmod", false) {
		return n.In(0).Binary(abi.Rem, n.In(1))
	}
	return n.In(0).Binary(abi.Mod, n.In(1))
}

func pow(n *node) *ir.Tensor {
	x, exponent := n.In(0), n.In(1)
	if e, ok := exponent.Uniform(); ok {
		if y := plainPower(x, e); y != nil {
			return y.Expand(ir.BroadcastShapes(x.Shape, exponent.Shape)...)
		}
	}
	base := x
	switch {
	case x.DType == exponent.DType:
	case x.DType.IsInteger() && exponent.DType.IsInteger():
		base = x.Cast(abi.Int64)
	case exponent.DType.IsInteger(): // an odd one must stay odd
		base = x.Cast(abi.Float64)
	default:
		base = working(x)
	}
	return base.Binary(abi.Pow, exponent.Cast(base.DType)).Cast(x.DType)
}

// plainPower returns xᵉ if products and roots make it, which are far quicker, or else nil.
func plainPower(x *ir.Tensor, e float64) *ir.Tensor {
	switch {
	case e == 1:
		return x
	case e == 2, e == 3, e == 4:
		return plainPower(x, e-1).Mul(x)
	case !x.DType.IsFloat():
		return nil
	case e == 0.5: // Unlike the root, this power of −∞ is ∞, and of −0 is 0.
		return x.Equal(x.Like(math.Inf(-1))).Select(x.Like(math.Inf(1)), x).Unary(abi.Sqrt).Unary(abi.Abs)
	case e == -0.5:
		return plainPower(x, 0.5).Unary(abi.Reciprocal)
	case e == -1, e == -2:
		return plainPower(x.Unary(abi.Reciprocal), -e)
	}
	return nil
}

func log1p(_ *node, x *ir.Tensor) *ir.Tensor {
	sum := x.Plus(1)
	y := x.Unary(abi.Abs).Less(x.Like(1)).Select(logOnePlus(x), sum.Unary(abi.Log))
	return sum.Equal(x.Like(1)).Select(x, y) // which keeps the sign of a zero
}

// expm1 uses eˣ − 1 = tanh(x/2)·(eˣ + 1), in which nothing cancels.
func expm1(_ *node, x *ir.Tensor) *ir.Tensor {
	return x.Times(0.5).Unary(abi.Tanh).Mul(x.Unary(abi.Exp).Plus(1))
}
