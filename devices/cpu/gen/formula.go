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

// transforms writes out the matrices of simd.newWinograd along one axis, sharing the
// terms that opposite points have in common. The larger pair interpolates at ±a and ±b.
func (g formulas[vector, mask]) transforms(a, b float64, write func(size int, input, output func([]vector) []vector)) {
	write(2, func(d []vector) []vector {
		return []vector{g.sub(d[2], d[0]), g.add(d[2], d[1]), g.sub(d[2], d[1]), g.sub(d[3], d[1])}
	}, func(m []vector) []vector {
		return []vector{g.add(m[0], g.add(m[1], m[2])), g.add(g.sub(m[1], m[2]), m[3])}
	})

	write(4, func(d []vector) []vector {
		end := func(d []vector) vector { return g.scaled(d[0], a*a*b*b, g.scaled(d[2], -a*a-b*b, d[4])) }
		pair := func(point, other float64) (plus, minus vector) {
			even, odd := g.scaled(d[2], -other*other, d[4]), g.scaled(d[1], -other*other, d[3])
			return g.scaled(odd, point, even), g.scaled(odd, -point, even)
		}
		out := []vector{0: end(d), 5: end(d[1:])}
		out[1], out[2] = pair(a, b)
		out[3], out[4] = pair(b, a)
		return out
	}, func(m []vector) []vector {
		nearSum, nearGap := g.add(m[1], m[2]), g.sub(m[1], m[2])
		farSum, farGap := g.add(m[3], m[4]), g.sub(m[3], m[4])
		return []vector{
			g.add(m[0], g.add(nearSum, farSum)),
			g.scaled(nearGap, a, g.mul(farGap, g.constant(b))),
			g.scaled(nearSum, a*a, g.mul(farSum, g.constant(b*b))),
			g.scaled(nearGap, a*a*a, g.scaled(farGap, b*b*b, m[5])),
		}
	})
}
