package passes_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// of is a pattern with one input, of [batch, length, 6].
func of(steps string, f func(x *ir.Tensor) *ir.Tensor) pattern {
	return pattern{steps, func(b *builder) *ir.Tensor { return f(b.input(batch, length, 6)) }}
}

func TestActivations(t *testing.T) {
	gelu := func(root, half float64) func(*ir.Tensor) *ir.Tensor {
		return func(x *ir.Tensor) *ir.Tensor { return x.Mul(x.Div(x.Like(root)).Unary(abi.Erf).Plus(1)).Times(half) }
	}
	geluTanh := func(cubic float64) func(*ir.Tensor) *ir.Tensor {
		return func(x *ir.Tensor) *ir.Tensor {
			curve := x.Add(x.Mul(x).Mul(x).Times(cubic)).Times(math.Sqrt(2 / math.Pi)).Unary(abi.Tanh)
			return x.Times(0.5).Mul(curve.Plus(1))
		}
	}
	checkPatterns(t, map[string]pattern{
		"gelu":              of("gelu", gelu(math.Sqrt2, 0.5)),
		"another root":      of("div+erf+add+mul+mul", gelu(1.414, 0.5)),
		"another factor":    of("div+erf+add+mul+mul", gelu(math.Sqrt2, 0.6)),
		"gelu by tanh":      of("gelu_tanh", geluTanh(0.044715)),
		"another cubic":     of("mul mul+mul+mul+add+mul+tanh+add+mul", geluTanh(0.0447)),
		"silu":              of("silu", func(x *ir.Tensor) *ir.Tensor { return x.Unary(abi.Sigmoid).Mul(x) }),
		"a gate of another": of("neg+sigmoid+mul", func(x *ir.Tensor) *ir.Tensor { return x.Unary(abi.Neg).Unary(abi.Sigmoid).Mul(x) }),
	})
}

func TestNorms(t *testing.T) {
	deviation := func(x *ir.Tensor, axis int) *ir.Tensor {
		return x.Mul(x).Reduce(abi.Mean, axis).Plus(1e-5).Unary(abi.Sqrt)
	}
	norm := func(centre abi.Func, axis int) func(*ir.Tensor) *ir.Tensor {
		return func(x *ir.Tensor) *ir.Tensor {
			// The centred values are spelled out twice, as some exporters do.
			return x.Sub(x.Reduce(centre, axis)).Div(deviation(x.Sub(x.Reduce(centre, axis)), axis))
		}
	}
	checkPatterns(t, map[string]pattern{
		"layer":          of("Normalize", norm(abi.Mean, -1)),
		"another axis":   of("Reduce sub mul Reduce add+sqrt div", norm(abi.Mean, 1)),
		"another centre": of("Reduce sub Normalize", norm(abi.Max, -1)),
		"rms":            of("Normalize", func(x *ir.Tensor) *ir.Tensor { return x.Mul(deviation(x, -1).Unary(abi.Reciprocal)) }),
		"another's rms":  of("exp mul Reduce add+sqrt div", func(x *ir.Tensor) *ir.Tensor { return x.Div(deviation(x.Unary(abi.Exp), -1)) }),
	})
}

func TestTidying(t *testing.T) {
	checkPatterns(t, map[string]pattern{
		"identities": of("exp", func(x *ir.Tensor) *ir.Tensor {
			return x.Like(1).Mul(x).Div(x.Like(1)).Sub(x.Like(0)).Unary(abi.Exp)
		}),
		"integer identities": of("Cast", func(x *ir.Tensor) *ir.Tensor { return x.Cast(abi.Int64).Plus(0) }),
		"not from the left":  of("div+sub", func(x *ir.Tensor) *ir.Tensor { return x.Like(0).Sub(x.Like(1).Div(x)) }),
		"the sign of zero":   of("mul+add+reciprocal", func(x *ir.Tensor) *ir.Tensor { return x.Times(0).Plus(0).Unary(abi.Reciprocal) }),
		"a known choice": of("neg", func(x *ir.Tensor) *ir.Tensor {
			return x.Graph.Scalar(abi.Bool, 0).Select(x.Unary(abi.Exp), x.Unary(abi.Neg))
		}),
		"equal values":    of("add max", func(x *ir.Tensor) *ir.Tensor { return x.Plus(2).Max(x.Plus(2)) }),
		"other constants": of("add add+max", func(x *ir.Tensor) *ir.Tensor { return x.Plus(2).Max(x.Plus(3)) }),
		"starts that are equal only now": {"sub", func(b *builder) *ir.Tensor {
			x := b.input(batch, 8)
			return x.Slice(1, x.Dim(0), dim.One, 1).Sub(x.Slice(1, dim.Const(sizes[0][batch]), dim.One, 1))
		}},
		"work on a broadcast constant": of("add", func(x *ir.Tensor) *ir.Tensor {
			return x.Add(x.Like(2).Expand(x.Shape...).Unary(abi.Exp))
		}),
	})
}

func TestEpilogues(t *testing.T) {
	checkPatterns(t, map[string]pattern{
		"bias, activation and residual": {"MatMul+add+relu+sub", func(b *builder) *ir.Tensor {
			x := b.input(batch, length, 6)
			return x.Sub(x.MatMul(b.weights(6, 6)).Add(b.weights(6)).Unary(abi.Relu))
		}},
		"a residual through Gemm's reshapes": {"MatMul+add", func(b *builder) *ir.Tensor {
			x, residual := b.input(batch, length, 6), b.input(batch, length, 6)
			rows := x.Reshape(x.Dim(0).Mul(x.Dim(1)), x.Dim(2))
			return rows.MatMul(b.weights(6, 6)).Reshape(x.Shape...).Add(residual)
		}},
		"a value with two readers": {"MatMul relu+add", func(b *builder) *ir.Tensor {
			y := b.input(length, 6).MatMul(b.weights(6, 6))
			return y.Unary(abi.Relu).Add(y)
		}},
		"a product that is broadcast": {"MatMul add", func(b *builder) *ir.Tensor {
			return b.input(1, 6).MatMul(b.weights(6, 6)).Add(b.input(length, 6))
		}},
	})
}

func TestRotary(t *testing.T) {
	rotary := func(steps string, split int) pattern {
		return pattern{steps, func(b *builder) *ir.Tensor {
			x, cos, sin := b.input(batch, length, 6), b.input(length, 6), b.weights(6)
			first, second := x.Range(-1, dim.Zero, dim.Const(split)), x.Range(-1, dim.Const(split), x.Dim(-1))
			return x.Mul(cos).Add(b.Concat(-1, second.Unary(abi.Neg), first).Mul(sin))
		}}
	}
	checkPatterns(t, map[string]pattern{
		"halves":       rotary("mul mul+add", 3),
		"uneven parts": rotary("neg Concat mul mul+add", 2),
	})
}
