package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// fit returns the coefficients, lowest first, of the polynomial that meets f at the
// Chebyshev points of an interval, which is very nearly the best of its degree.
func fit(f func(float64) float64, low, high float64, degree int) []float64 {
	xs, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range xs {
		xs[i] = (low+high)/2 + (high-low)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		c[i] = f(xs[i])
	}
	for order := 1; order <= degree; order++ { // Newton's divided differences
		for i := degree; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (xs[i] - xs[i-order])
		}
	}
	for order := degree - 1; order >= 0; order-- { // multiplied out
		for i := order; i < degree; i++ {
			c[i] -= xs[order] * c[i+1]
		}
	}
	return c
}

// rounder, added to a small number, leaves the nearest integer in the lowest bits,
// with the bias of an exponent.
const rounder = 3<<22 + 127

// power returns 2ⁿ, given n + rounder. It is zero for n = −127.
func (g *generator) power(biased vector) vector {
	return g.apply(g.VPSLLD, biased, operand.U8(23))
}

func (g *generator) formulas() formulas[vector, mask] { return formulas[vector, mask]{g} }

func (g *generator) neg(x vector) vector      { return g.apply(g.VXORPS, x, g.bits(signBit)) }
func (g *generator) negative(x vector) vector { return g.apply(g.VORPS, x, g.bits(signBit)) }

func (g *generator) sqrt(x vector) vector {
	g.VSQRTPS(x, x)
	return x
}

func (g *generator) horner(sum, x vector, coefficient float64) vector {
	g.VFMADD213PS(g.constant(coefficient), x, sum)
	return sum
}

func (g *generator) exactProduct(a, b vector) (rounded, lost vector) {
	rounded = g.mul(a, b)
	g.VFMSUB213PS(rounded, b, a)
	return rounded, a
}
