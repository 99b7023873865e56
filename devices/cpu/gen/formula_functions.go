package main

import "math"

func (g formulas[vector, mask]) polynomial(x vector, coefficients []float64) vector {
	last := len(coefficients) - 1
	sum := g.constant(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		sum = g.horner(sum, x, coefficients[i])
	}
	return sum
}

// splitExp returns m and n + rounder, where exp(x + small) = m·2ⁿ.
func (g formulas[vector, mask]) splitExp(x vector, small ...vector) (m, biased vector) {
	const ln2High = 355.0 / 512 // has so few bits that its multiples are exact
	offset := g.constant(rounder)
	biased = g.scaled(x, math.Log2E, offset)
	n := g.sub(biased, offset)
	r := g.scaled(n, ln2High-math.Ln2, g.scaled(n, -ln2High, x))
	for _, term := range small {
		r = g.add(r, term)
	}
	slope := fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, 5)
	return g.polynomial(r, append([]float64{1}, slope...)), biased
}

// decay is exp(x + small) for x ≤ 0. What would be subnormal, and so slow to
// compute with, mostly becomes zero.
func (g formulas[vector, mask]) decay(x vector, small ...vector) vector {
	m, biased := g.splitExp(g.atLeast(x, g.constant(-88)), small...)
	return g.mul(m, g.power(biased))
}

func (g formulas[vector, mask]) exp(x vector) vector {
	m, biased := g.splitExp(g.atMost(g.atLeast(x, g.constant(-105)), g.constant(89)))
	// 2ⁿ may be out of range when the result is not, so it is applied in halves.
	offset := g.constant(rounder)
	half := g.scaled(g.sub(biased, offset), 0.5, offset)
	rest := g.add(g.sub(biased, half), offset)
	return g.mul(g.mul(m, g.power(half)), g.power(rest))
}

func (g formulas[vector, mask]) sigmoid(x vector) vector {
	e, one := g.decay(g.negative(x)), g.constant(1)
	return g.div(g.pick(g.less(x, g.constant(0)), e, one), g.add(e, one))
}

// odd returns an odd function: a polynomial for f below limit, and above it far,
// which is given |x|.
func (g formulas[vector, mask]) odd(x vector, f func(float64) float64, limit float64, degree int, far func(vector) vector) vector {
	a := g.abs(x)
	outer := far(a)
	ratio := func(square float64) float64 { return f(math.Sqrt(square)) / math.Sqrt(square) }
	inner := g.mul(a, g.polynomial(g.mul(a, a), fit(ratio, 0, limit*limit, degree)))
	return g.withSign(g.pick(g.less(a, g.constant(limit)), inner, outer), x)
}

func (g formulas[vector, mask]) tanh(x vector) vector {
	return g.odd(x, math.Tanh, 0.625, 5, func(a vector) vector {
		e, one := g.decay(g.mul(a, g.constant(-2))), g.constant(1)
		return g.div(g.sub(one, e), g.add(one, e))
	})
}

// tail returns height·erfc(√rate·a) for a ≥ 0, with a small relative error even far
// out. Rate is a power of two.
func (g formulas[vector, mask]) tail(a vector, height, rate float64) vector {
	// Beyond this the result is zero. Up to it, erfc(z)·exp(z²) is nearly a
	// multiple of t = 1/(1 + bend·z), and a polynomial in t makes up the rest.
	const limit, bend = 9.5, 0.4
	rest := fit(func(u float64) float64 {
		t := u + 0.5
		z := (1/t - 1) / bend
		return height * math.Erfc(z) * math.Exp(z*z) / t
	}, 1/(1+bend*limit)-0.5, 0.5, 8)

	a = g.atMost(a, g.constant(limit/math.Sqrt(rate)))
	one := g.constant(1)
	t := g.div(one, g.scaled(a, bend*math.Sqrt(rate), one))
	factor := g.mul(t, g.polynomial(g.sub(t, g.constant(0.5)), rest))
	exponent, lost := g.exactProduct(g.mul(a, g.constant(-rate)), a)
	return g.mul(factor, g.decay(exponent, lost))
}

func (g formulas[vector, mask]) erf(x vector) vector {
	return g.odd(x, math.Erf, 1, 6, func(a vector) vector { return g.sub(g.constant(1), g.tail(a, 1, 1)) })
}

func (g formulas[vector, mask]) gelu(x vector) vector {
	beyond := g.tail(g.abs(x), 0.5, 0.5)
	return g.mul(x, g.pick(g.less(x, g.constant(0)), beyond, g.sub(g.constant(1), beyond)))
}

func (g formulas[vector, mask]) geluTanh(x vector) vector {
	scale := math.Sqrt(8 / math.Pi)
	return g.mul(x, g.sigmoid(g.mul(x, g.scaled(g.mul(x, x), 0.044715*scale, g.constant(scale)))))
}
