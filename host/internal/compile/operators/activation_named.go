package operators

import (
	"math"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// activator is an activation that an attribute of another operator names.
type activator func(*ir.Tensor) *ir.Tensor

// activationParameters are the alphas and the betas that no activation has yet taken.
type activationParameters [2][]float64

// namedActivations have the defaults of the parameters that they take.
var namedActivations = map[string]struct {
	defaults []float64
	apply    func(x *ir.Tensor, alpha, beta float64) *ir.Tensor
}{
	"identity":        {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return x }},
	"relu":            {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return x.Unary(abi.Relu) }},
	"tanh":            {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return x.Unary(abi.Tanh) }},
	"sigmoid":         {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return x.Unary(abi.Sigmoid) }},
	"softsign":        {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return softsignOf(x) }},
	"affine":          {[]float64{1, 0}, func(x *ir.Tensor, a, b float64) *ir.Tensor { return x.Times(a).Plus(b) }},
	"scaledtanh":      {[]float64{1, 1}, func(x *ir.Tensor, a, b float64) *ir.Tensor { return x.Times(b).Unary(abi.Tanh).Times(a) }},
	"clip":            {[]float64{math.Inf(-1), math.Inf(1)}, keepBetween},
	"hardsigmoid":     {[]float64{0.2, 0.5}, hardSigmoidOf},
	"hardswish":       {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return hardSigmoidOf(x, 1.0/6, 0.5).Mul(x) }},
	"leakyrelu":       {[]float64{0.01}, func(x *ir.Tensor, a, _ float64) *ir.Tensor { return leakyReluOf(x, a) }},
	"elu":             {[]float64{1}, func(x *ir.Tensor, a, _ float64) *ir.Tensor { return eluOf(x, a) }},
	"selu":            {[]float64{seluAlpha, seluGamma}, func(x *ir.Tensor, a, g float64) *ir.Tensor { return eluOf(x, a).Times(g) }},
	"softplus":        {nil, func(x *ir.Tensor, _, _ float64) *ir.Tensor { return softplusOf(x) }},
	"thresholdedrelu": {[]float64{1}, func(x *ir.Tensor, a, _ float64) *ir.Tensor { return x.Like(a).Less(x).Select(x, x.Like(0)) }},
}

// take returns an activation with the next of the parameters that it needs.
func (p *activationParameters) take(name string) activator {
	named, ok := namedActivations[strings.ToLower(name)]
	if !ok {
		ir.Unsupported("the activation %q", name)
	}
	var taken [2]float64
	for i, fallback := range named.defaults {
		taken[i] = fallback
		if len(p[i]) > 0 {
			taken[i], p[i] = p[i][0], p[i][1:]
		}
	}
	return func(x *ir.Tensor) *ir.Tensor { return named.apply(x, taken[0], taken[1]) }
}

// optionalFloat returns an attribute as a list of one parameter, or of none.
func optionalFloat(n *node, name string) []float64 {
	if !n.Has(name) {
		return nil
	}
	return []float64{n.Float(name, 0)}
}

func keepBetween(x *ir.Tensor, low, high float64) *ir.Tensor {
	return x.Max(x.Like(low)).Min(x.Like(high))
}
