package main

import "math"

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
