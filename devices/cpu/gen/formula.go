package main

// arithmetic is what an architecture supplies so that the formulas can be written once.
type arithmetic[vector, mask any] interface {
	constant(x float64) vector
	add(a, b vector) vector
	sub(a, b vector) vector
	mul(a, b vector) vector
	div(a, b vector) vector
	// max and min pass on a NaN in either argument, atLeast and atMost one in x.
	max(a, b vector) vector
	min(a, b vector) vector
	atLeast(x, bound vector) vector
	atMost(x, bound vector) vector
	// scaled returns x·factor + y.
	scaled(x vector, factor float64, y vector) vector
	// horner returns sum·x + coefficient. It may overwrite sum.
	horner(sum, x vector, coefficient float64) vector
	// exactProduct returns a·b, and what rounding it lost. It may overwrite a.
	exactProduct(a, b vector) (rounded, lost vector)
	// sqrt may overwrite x.
	sqrt(x vector) vector
	round(x vector, direction uint8) vector
	// power returns 2ⁿ, given n + rounder. It is zero for n = −127.
	power(biased vector) vector
	// exponent undoes power: it returns ⌊log₂ x⌋ + rounder, for a positive normal x.
	exponent(x vector) vector
	neg(x vector) vector
	abs(x vector) vector
	// negative returns −|x|.
	negative(x vector) vector
	// withSign gives a positive x the sign of y.
	withSign(x, y vector) vector
	less(a, b vector) mask
	pick(m mask, yes, no vector) vector
}

// formulas is the mathematics that all architectures share.
type formulas[vector, mask any] struct{ arithmetic[vector, mask] }

// functions gives each element-wise function, with its name in package abi, to the
// writer of its routine.
func (g formulas[vector, mask]) functions(
	unary func(name string, f func(vector) vector),
	binary func(name string, f func(a, b vector) vector),
) {
	unary("Neg", g.neg)
	unary("Abs", g.abs)
	unary("Sign", func(x vector) vector { return g.pick(g.less(g.constant(0), g.abs(x)), g.withSign(g.constant(1), x), x) })
	unary("Floor", func(x vector) vector { return g.round(x, down) })
	unary("Ceil", func(x vector) vector { return g.round(x, up) })
	unary("Round", func(x vector) vector { return g.round(x, toEven) })
	unary("Sqrt", g.sqrt)
	unary("Reciprocal", func(x vector) vector { return g.div(g.constant(1), x) })
	unary("Relu", func(x vector) vector { return g.atLeast(x, g.constant(0)) })
	unary("Exp", g.exp)
	unary("Log", g.log)
	unary("Sin", g.sin)
	unary("Cos", g.cos)
	unary("Erf", g.erf)
	unary("Tanh", g.tanh)
	unary("Sigmoid", g.sigmoid)
	unary("Silu", func(x vector) vector { return g.mul(x, g.sigmoid(x)) })
	unary("Gelu", g.gelu)
	unary("GeluTanh", g.geluTanh)
	binary("Add", g.add)
	binary("Sub", g.sub)
	binary("Mul", g.mul)
	binary("Div", g.div)
	binary("Min", g.min)
	binary("Max", g.max)
}

// The sides of the squares that Winograd's transforms give and take.
const outputSide, inputSide = 4, 6

// filterToPoints writes the points of a 3×3 filter in order, for the places ±a and ±b. It runs for every
// weight of every call, so it holds two rows at a time in registers and stores nothing else.
func (g formulas[vector, mask]) filterToPoints(a, b float64, tap func(y, x int) vector, write func(vector)) {
	opposite := func(w func(int) vector, place float64) (plus, minus vector) {
		even, odd := g.scaled(w(2), place*place, w(0)), w(1)
		return g.scaled(odd, place, even), g.scaled(odd, -place, even)
	}
	row := func(w []vector) {
		write(w[0])
		for _, place := range []float64{a, b} {
			plus, minus := opposite(func(x int) vector { return w[x] }, place)
			write(plus)
			write(minus)
		}
		write(w[2])
	}
	row(times(3, func(x int) vector { return tap(0, x) }))
	for _, place := range []float64{a, b} {
		plus, minus := make([]vector, 3), make([]vector, 3)
		for x := range 3 {
			plus[x], minus[x] = opposite(func(y int) vector { return tap(y, x) }, place)
		}
		row(plus)
		row(minus)
	}
	row(times(3, func(x int) vector { return tap(2, x) }))
}

// transforms writes out the other matrices of simd.newWinograd along one axis, sharing the terms that
// opposite places have in common. The output also applies the factors that filterToPoints leaves out.
func (g formulas[vector, mask]) transforms(a, b float64) (input, output func([]vector) []vector) {
	input = func(d []vector) []vector {
		end := func(d []vector) vector { return g.scaled(d[0], a*a*b*b, g.scaled(d[2], -a*a-b*b, d[4])) }
		pair := func(place, other float64) (plus, minus vector) {
			even, odd := g.scaled(d[2], -other*other, d[4]), g.scaled(d[1], -other*other, d[3])
			return g.scaled(odd, place, even), g.scaled(odd, -place, even)
		}
		out := []vector{0: end(d), 5: end(d[1:])}
		out[1], out[2] = pair(a, b)
		out[3], out[4] = pair(b, a)
		return out
	}
	output = func(m []vector) []vector {
		nearSum, nearGap := g.add(m[1], m[2]), g.sub(m[1], m[2])
		farSum, farGap := g.add(m[3], m[4]), g.sub(m[3], m[4])
		near, far := 1/(2*a*a*(a*a-b*b)), 1/(2*b*b*(b*b-a*a))
		return []vector{
			g.scaled(m[0], 1/(a*a*b*b), g.scaled(nearSum, near, g.mul(farSum, g.constant(far)))),
			g.scaled(nearGap, near*a, g.mul(farGap, g.constant(far*b))),
			g.scaled(nearSum, near*a*a, g.mul(farSum, g.constant(far*b*b))),
			g.scaled(nearGap, near*a*a*a, g.scaled(farGap, far*b*b*b, m[5])),
		}
	}
	return input, output
}
