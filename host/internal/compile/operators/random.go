package operators

import (
	"math"
	"math/rand/v2"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// The host draws the numbers: afresh on each run or, given a seed, the same on each.
// Each trip of a loop draws its own.

func init() {
	for name, distribution := range map[string]struct {
		draw       func(*node, []dim.Expr) *ir.Tensor
		parameters []string
	}{
		"RandomNormal":  {drawNormal, []string{"mean", "scale"}},
		"RandomUniform": {drawUniform, []string{"low", "high"}},
	} {
		define(name, func(n *node) *ir.Tensor {
			n.Require("shape")
			return distribution.draw(n, dim.Consts(n.IntList("shape")...)).Cast(n.DType("dtype", abi.Float32))
		}, append(distribution.parameters, "dtype", "seed", "shape")...)
		define(name+"Like", func(n *node) *ir.Tensor {
			return distribution.draw(n, n.In(0).Shape).Cast(n.DType("dtype", n.In(0).DType))
		}, append(distribution.parameters, "dtype", "seed")...)
	}
	define("Bernoulli", bernoulli, "dtype", "seed")
	define("Multinomial", multinomial, "dtype", "sample_size", "seed")
	define("Dropout", dropout, "ratio", "seed")
}

// drawOnHost returns a Float64 tensor of what next gives.
func drawOnHost(n *node, shape []dim.Expr, next func(*rand.Rand) float64) *ir.Tensor {
	seeded, seed := n.Has("seed"), uint64(0)
	switch given := lower.Attribute[any](n, "seed", nil).(type) {
	case float32:
		seed = uint64(math.Float32bits(given))
	case int64: // as in Dropout
		seed = uint64(given)
	}
	step := func(rt lower.Runtime, dims *value.Tensor) *value.Tensor {
		source := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
		if seeded {
			source = rand.New(rand.NewPCG(seed, rt.Trip()))
		}
		y := rt.New(abi.Float64, ir.ReadInts(dims.View())...)
		elements := abi.Elements[float64](y.Bytes())
		for i := range elements {
			elements[i] = next(source)
		}
		return y
	}
	return onHost(n, n.Literal(shape...), step).Reshape(shape...)
}

func drawNormal(n *node, shape []dim.Expr) *ir.Tensor {
	return drawOnHost(n, shape, (*rand.Rand).NormFloat64).Times(n.Float("scale", 1)).Plus(n.Float("mean", 0))
}

func drawUniform(n *node, shape []dim.Expr) *ir.Tensor {
	low := n.Float("low", 0)
	return drawFractions(n, shape).Times(n.Float("high", 1) - low).Plus(low)
}

// drawFractions draws from 0 up to 1. Each is a float32, so that none rounds to 1.
func drawFractions(n *node, shape []dim.Expr) *ir.Tensor {
	return drawOnHost(n, shape, func(source *rand.Rand) float64 { return float64(source.Uint32()>>8) / (1 << 24) })
}

func bernoulli(n *node) *ir.Tensor {
	p := n.In(0)
	return drawFractions(n, p.Shape).Less(p.Cast(abi.Float64)).Cast(n.DType("dtype", p.DType))
}

// multinomial counts the classes that each draw passes in the cumulative distribution.
func multinomial(n *node) *ir.Tensor {
	logits, samples := n.In(0), n.Int("sample_size", 1)
	if logits.Rank() != 2 || logits.Dim(1).Is(dim.Zero) || samples < 0 {
		ir.Fail("expected logits [batch, classes] and a sample_size that is not negative, got %v and %d", logits, samples)
	}
	draws := drawFractions(n, []dim.Expr{logits.Dim(0), dim.Const(samples), dim.One})
	bounds := logits.Cast(abi.Float64).Softmax(1).Accumulate(abi.Add, 1).Unsqueeze(1)
	return bounds.Compare(abi.LessEqual, draws).Cast(abi.Int32).Reduce(abi.Add, 2).Squeeze(2).Cast(n.DType("dtype", abi.Int32))
}

func dropout(n *node) []*ir.Tensor {
	x := n.In(0)
	if !n.Given(2) || n.Expr(2).Is(dim.Zero) { // not training
		kept := n.Scalar(abi.Bool, 1)
		if n.Opset < 10 {
			kept = x.Like(1)
		}
		return []*ir.Tensor{x, kept.Expand(x.Shape...)}
	}
	ratio := 0.5
	if n.Given(1) {
		if ratio = n.StaticFloat(1); !(ratio >= 0 && ratio < 1) {
			ir.Fail("expected a ratio from 0 up to 1, got %v", ratio)
		}
	}
	kept := n.Scalar(abi.Float64, ratio).Compare(abi.LessEqual, drawFractions(n, x.Shape))
	return []*ir.Tensor{kept.Select(working(x).Times(1/(1-ratio)).Cast(x.DType), x.Like(0)), kept}
}
