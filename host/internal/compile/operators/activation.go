package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Relu", unary(abi.Relu))
	define("Sigmoid", unary(abi.Sigmoid))
	define("Tanh", unary(abi.Tanh))
	define("Gelu", func(n *node) *ir.Tensor { return gelu(n, n.In(0)) }, "approximate")
	define("Clip", clip, "min", "max")
	define("LeakyRelu", leakyRelu, "alpha")
	define("PRelu", parametricRelu)
	define("ThresholdedRelu", thresholdedRelu, "alpha")
	define("Shrink", formula(shrink), "bias", "lambd")
	define("HardSigmoid", formula(func(n *node, x *ir.Tensor) *ir.Tensor {
		return hardSigmoidOf(x, n.Float("alpha", 0.2), n.Float("beta", 0.5))
	}), "alpha", "beta")
	define("HardSwish", formula(func(_ *node, x *ir.Tensor) *ir.Tensor { return hardSigmoidOf(x, 1.0/6, 0.5).Mul(x) }))
	define("Elu", formula(func(n *node, x *ir.Tensor) *ir.Tensor { return eluOf(x, n.Float("alpha", 1)) }), "alpha")
	define("Selu", formula(selu), "alpha", "gamma")
	define("Celu", formula(celu), "alpha")
	define("Softsign", formula(func(_ *node, x *ir.Tensor) *ir.Tensor { return softsignOf(x) }))
	define("Softplus", formula(func(_ *node, x *ir.Tensor) *ir.Tensor { return softplusOf(x) }))
	define("Mish", formula(mish))
	define("Swish", formula(swish), "alpha")
	define("SwiGLU", gatedBy(swish), "alpha")
	define("GeGLU", gatedBy(gelu), "approximate")
}

func gelu(n *node, x *ir.Tensor) *ir.Tensor {
	if n.Choice("approximate", "none", "tanh") == "tanh" {
		return x.Unary(abi.GeluTanh)
	}
	return x.Unary(abi.Gelu)
}

func clip(n *node) *ir.Tensor {
	y := n.In(0)
	bound := func(attribute string, input int, fallback float64) *ir.Tensor {
		if n.Has(attribute) || n.Opset < 11 && y.DType.IsFloat() {
			return y.Like(n.Float(attribute, fallback))
		}
		if n.Given(input) {
			return soleElement(n, input)
		}
		return nil
	}
	if low := bound("min", 1, -math.MaxFloat32); low != nil {
		y = y.Max(low)
	}
	if high := bound("max", 2, math.MaxFloat32); high != nil {
		y = y.Min(high)
	}
	return y
}

func leakyRelu(n *node) *ir.Tensor { return leakyReluOf(n.In(0), n.Float("alpha", 0.01)) }

func leakyReluOf(x *ir.Tensor, alpha float64) *ir.Tensor {
	if alpha > 0 && alpha <= 1 {
		return x.Times(alpha).Max(x)
	}
	return sloped(x, x.Like(alpha))
}

func parametricRelu(n *node) *ir.Tensor { return sloped(n.In(0), n.In(1).Expand(n.In(0).Shape...)) }

// sloped multiplies the negative elements by a slope. It needs no Select, so it fuses.
func sloped(x, slope *ir.Tensor) *ir.Tensor {
	return x.Min(x.Like(0)).Mul(slope).Add(x.Unary(abi.Relu))
}

func thresholdedRelu(n *node) *ir.Tensor {
	x := n.In(0)
	return x.Like(n.Float("alpha", 1)).Less(x).Select(x, x.Like(0))
}

func shrink(n *node, x *ir.Tensor) *ir.Tensor {
	bias, limit := n.Float("bias", 0), n.Float("lambd", 0.5)
	return x.Less(x.Like(-limit)).Select(x.Plus(bias), x.Like(limit).Less(x).Select(x.Plus(-bias), x.Like(0)))
}

func hardSigmoidOf(x *ir.Tensor, alpha, beta float64) *ir.Tensor {
	return x.Times(alpha).Plus(beta).Max(x.Like(0)).Min(x.Like(1))
}

func eluOf(x *ir.Tensor, alpha float64) *ir.Tensor {
	return expMinusOne(x.Min(x.Like(0))).Times(alpha).Add(x.Unary(abi.Relu))
}

const seluAlpha, seluGamma = 1.6732632, 1.050701

func selu(n *node, x *ir.Tensor) *ir.Tensor {
	return eluOf(x, n.Float("alpha", seluAlpha)).Times(n.Float("gamma", seluGamma))
}

func celu(n *node, x *ir.Tensor) *ir.Tensor {
	alpha := n.Float("alpha", 1)
	return expMinusOne(x.Min(x.Like(0)).Div(x.Like(alpha))).Times(alpha).Add(x.Unary(abi.Relu))
}

func expMinusOne(x *ir.Tensor) *ir.Tensor { return x.Unary(abi.Exp).Plus(-1) }

func softsignOf(x *ir.Tensor) *ir.Tensor { return x.Div(x.Unary(abi.Abs).Plus(1)) }

// softplusOf is log(1 + eˣ), in a form that neither overflows nor loses a small eˣ.
func softplusOf(x *ir.Tensor) *ir.Tensor {
	return logOnePlus(x.Unary(abi.Abs).Unary(abi.Neg).Unary(abi.Exp)).Add(x.Unary(abi.Relu))
}

// logOnePlus is log(1 + x) for a finite x above −1. It adds back what the sum rounds off.
func logOnePlus(x *ir.Tensor) *ir.Tensor {
	sum := x.Plus(1)
	lost := x.Sub(sum.Plus(-1))
	return sum.Unary(abi.Log).Add(lost.Div(sum))
}

// mish uses tanh(log(1 + e)) = w / (w + 2), where w = e·(e + 2). Beyond x = 20 that is 1.
func mish(_ *node, x *ir.Tensor) *ir.Tensor {
	e := x.Min(x.Like(20)).Unary(abi.Exp)
	w := e.Plus(2).Mul(e)
	return w.Div(w.Plus(2)).Mul(x)
}

func swish(n *node, x *ir.Tensor) *ir.Tensor {
	return x.Times(n.Float("alpha", 1)).Unary(abi.Sigmoid).Mul(x)
}

// gatedBy multiplies the second input by an activation of the first.
func gatedBy(activation func(*node, *ir.Tensor) *ir.Tensor) func(*node) *ir.Tensor {
	return formula(func(n *node, gate *ir.Tensor) *ir.Tensor {
		ir.SameDType(n.In(0), n.In(1))
		if !slices.EqualFunc(gate.Shape, n.In(1).Shape, dim.Expr.Is) {
			ir.Fail("expected a gate and a value of one shape, got %v and %v", n.In(0), n.In(1))
		}
		return activation(n, gate).Mul(working(n.In(1)))
	})
}
