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

// twoPolynomials takes their steps in turn, so that each fills the other's waits. The first is the longer.
func (g formulas[vector, mask]) twoPolynomials(x vector, p []float64, y vector, q []float64) (ofX, ofY vector) {
	ofX, ofY = g.constant(p[len(p)-1]), g.constant(q[len(q)-1])
	for i, j := len(p)-2, len(q)-2; i >= 0; i, j = i-1, j-1 {
		if j >= 0 {
			ofY = g.horner(ofY, y, q[j])
		}
		ofX = g.horner(ofX, x, p[i])
	}
	return ofX, ofY
}

// ln2High has so few bits that its multiples are exact.
const ln2High = 355.0 / 512

// reduceExp returns r and n + rounder, where exp(x + small) = exp(r)·2ⁿ.
func (g formulas[vector, mask]) reduceExp(x vector, small ...vector) (r, biased vector) {
	offset := g.constant(rounder)
	biased = g.scaled(x, math.Log2E, offset)
	n := g.sub(biased, offset)
	r = g.scaled(n, ln2High-math.Ln2, g.scaled(n, -ln2High, x))
	for _, term := range small {
		r = g.add(r, term)
	}
	return r, biased
}

// expSeries is the polynomial for exp(r).
var expSeries = append([]float64{1}, fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, 5)...)

// leastExponent makes zero of most results that would be subnormal, and so slow to compute with.
const leastExponent = -88

// decay is exp(x) for x ≤ 0.
func (g formulas[vector, mask]) decay(x vector) vector {
	r, biased := g.reduceExp(g.atLeast(x, g.constant(leastExponent)))
	return g.mul(g.polynomial(r, expSeries), g.power(biased))
}

func (g formulas[vector, mask]) exp(x vector) vector {
	r, biased := g.reduceExp(g.atMost(g.atLeast(x, g.constant(-105)), g.constant(89)))
	m := g.polynomial(r, expSeries)
	// 2ⁿ may be out of range when the result is not, so it is applied in halves.
	offset := g.constant(rounder)
	half := g.scaled(g.sub(biased, offset), 0.5, offset)
	rest := g.add(g.sub(biased, half), offset)
	return g.mul(g.mul(m, g.power(half)), g.power(rest))
}

func (g formulas[vector, mask]) log(x vector) vector {
	// x = 2ⁿ·(1 + f), with 1 + f from √½ to √2. Scaling x first keeps all of that normal.
	bySize := func(small, large float64) vector {
		return g.pick(g.less(x, g.constant(1)), g.constant(small), g.constant(large))
	}
	moderate := g.mul(x, bySize(1<<30, 0.25))
	n := g.sub(g.exponent(g.mul(moderate, g.constant(math.Sqrt2))), g.constant(rounder))
	f := g.sub(g.mul(moderate, g.power(g.sub(g.constant(rounder), n))), g.constant(1))
	n = g.add(n, bySize(-30, 2))

	curve := fit(func(f float64) float64 { return (math.Log1p(f) - f) / (f * f) }, math.Sqrt2/2-1, math.Sqrt2-1, 9)
	small := g.scaled(n, math.Ln2-ln2High, g.mul(g.mul(f, f), g.polynomial(f, curve)))
	y := g.scaled(n, ln2High, g.add(f, small))

	special := g.add(x, bySize(math.Inf(-1), 0))
	special = g.pick(g.less(x, g.constant(0)), g.constant(math.NaN()), special)
	nanUnlessFinite := g.sub(x, x)
	return g.pick(g.less(nanUnlessFinite, x), y, special)
}

// wave returns sin(a − phase·π), for an a from 0 up to simd.widestAngle.
func (g formulas[vector, mask]) wave(a vector, phase float64) vector {
	k := g.round(g.scaled(a, 1/math.Pi, g.constant(-phase)), toEven)
	turns := g.add(k, g.constant(phase))
	// π in three parts, each a float32.
	const first, second = 13176795.0 / (1 << 22), -12303662.0 / (1 << 47)
	r := g.scaled(turns, first+second-math.Pi, g.scaled(turns, -second, g.scaled(turns, -first, a)))

	const reach = math.Pi/2 + 0.01 // k may be rounded the wrong way
	curve := fit(func(square float64) float64 {
		return (math.Sin(math.Sqrt(square))/math.Sqrt(square) - 1) / square
	}, 0, reach*reach, 4)
	half := g.mul(k, g.constant(0.5))
	r = g.mul(r, g.scaled(g.sub(half, g.round(half, down)), -4, g.constant(1))) // negated if k is odd
	square := g.mul(r, r)
	return g.add(r, g.mul(g.mul(r, square), g.polynomial(square, curve)))
}

func (g formulas[vector, mask]) sin(x vector) vector {
	return g.mul(g.wave(g.abs(x), 0), g.withSign(g.constant(1), x))
}

func (g formulas[vector, mask]) cos(x vector) vector { return g.wave(g.abs(x), -0.5) }

func (g formulas[vector, mask]) sigmoid(x vector) vector {
	e, one := g.decay(g.negative(x)), g.constant(1)
	return g.div(g.pick(g.less(x, g.constant(0)), e, one), g.add(e, one))
}

// odd returns an odd function: a polynomial for f below limit, and above it far,
// which is given |x|.
func (g formulas[vector, mask]) odd(x vector, f func(float64) float64, limit float64, degree int, far func(vector) vector) vector {
	outer := far(g.abs(x))
	a := g.abs(x) // again, since far needs the registers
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
	exponent, lost := g.exactProduct(g.mul(a, g.constant(-rate)), a)
	r, biased := g.reduceExp(g.atLeast(exponent, g.constant(leastExponent)), lost)
	u, scale := g.sub(t, g.constant(0.5)), g.mul(t, g.power(biased))
	factor, m := g.twoPolynomials(u, rest, r, expSeries)
	return g.mul(factor, g.mul(m, scale))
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
