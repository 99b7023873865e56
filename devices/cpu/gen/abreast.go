package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// abreast is arithmetic on several vectors in step. A long formula on one vector is a
// chain that leaves the units idle, and loads each of its constants for one use.
type abreast struct{ g *generator }

// rank is vectors that go through a formula together. A rank of one, such as a
// constant, serves every place of a longer one.
type rank []vector

func (r rank) at(i int) vector { return r[i%len(r)] }

// breadth is the longest rank for which every formula has enough registers.
func (g *generator) breadth() int {
	if g.isa == avx512 {
		return 4
	}
	return 2
}

func (g *generator) abreast() formulas[rank, []mask] { return formulas[rank, []mask]{abreast{g}} }

func times[T any](n int, f func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = f(i)
	}
	return list
}

func (r rank) each(f func(vector) vector) rank {
	return times(len(r), func(i int) vector { return f(r[i]) })
}

func zip[T any](a, b rank, f func(a, b vector) T) []T {
	return times(max(len(a), len(b)), func(i int) T { return f(a.at(i), b.at(i)) })
}

func (s abreast) constant(x float64) rank  { return rank{s.g.constant(x)} }
func (s abreast) bits(pattern uint32) rank { return rank{s.g.bits(pattern)} }

func (s abreast) apply(op func(...operand.Op), a, b rank) rank {
	return zip(a, b, func(a, b vector) vector { return s.g.apply(op, a, b) })
}

func (s abreast) add(a, b rank) rank         { return zip(a, b, s.g.add) }
func (s abreast) sub(a, b rank) rank         { return zip(a, b, s.g.sub) }
func (s abreast) mul(a, b rank) rank         { return zip(a, b, s.g.mul) }
func (s abreast) div(a, b rank) rank         { return zip(a, b, s.g.div) }
func (s abreast) max(a, b rank) rank         { return zip(a, b, s.g.max) }
func (s abreast) min(a, b rank) rank         { return zip(a, b, s.g.min) }
func (s abreast) atLeast(x, bound rank) rank { return zip(x, bound, s.g.atLeast) }
func (s abreast) atMost(x, bound rank) rank  { return zip(x, bound, s.g.atMost) }
func (s abreast) less(a, b rank) []mask      { return zip(a, b, s.g.less) }
func (s abreast) neg(x rank) rank            { return s.apply(s.g.VXORPS, x, s.bits(signBit)) }
func (s abreast) negative(x rank) rank       { return s.apply(s.g.VORPS, x, s.bits(signBit)) }
func (s abreast) abs(x rank) rank            { return s.apply(s.g.VANDPS, x, s.bits(signBit-1)) }

func (s abreast) withSign(x, y rank) rank {
	return s.apply(s.g.VORPS, x, s.apply(s.g.VANDPS, y, s.bits(signBit)))
}

func (s abreast) pick(m []mask, yes, no rank) rank {
	return times(len(m), func(i int) vector { return s.g.pick(m[i], yes.at(i), no.at(i)) })
}

func (s abreast) round(x rank, direction uint8) rank {
	return x.each(func(v vector) vector { return s.g.round(v, direction) })
}

func (s abreast) sqrt(x rank) rank {
	for _, v := range x {
		s.g.VSQRTPS(v, v)
	}
	return x
}

func (s abreast) power(biased rank) rank {
	return biased.each(func(v vector) vector { return s.g.apply(s.g.VPSLLD, v, operand.U8(23)) })
}

func (s abreast) exponent(x rank) rank {
	fields := x.each(func(v vector) vector { return s.g.apply(s.g.VPSRLD, v, operand.U8(23)) })
	return s.apply(s.g.VORPS, fields, s.constant(rounder-127))
}

func (s abreast) scaled(x rank, factor float64, y rank) rank {
	var c operand.Op
	op := s.g.VFMADD231PS
	switch held := s.g.held; {
	case held[factor] != nil:
		c = held[factor]
	case held[-factor] != nil:
		c, op = held[-factor], s.g.VFNMADD231PS
	default:
		c = s.operand(factor, max(len(x), len(y)))
	}
	return zip(x, y, func(x, y vector) vector {
		sum := s.g.clone(y)
		op(c, x, sum)
		return sum
	})
}

// operand leaves a constant in memory if too few instructions read it to repay one that loads it.
func (s abreast) operand(x float64, readers int) operand.Op {
	if readers <= 2 {
		return s.g.uniform(math.Float32bits(float32(x)))
	}
	return s.g.constant(x)
}

// hold loads factors once, for all of a routine's uses of scaled.
func (g *generator) hold(factors ...float64) {
	for _, factor := range factors {
		g.held[factor] = g.constant(factor)
	}
}

func (s abreast) horner(sum, x rank, coefficient float64) rank {
	if len(sum) < len(x) {
		sum = x.each(func(vector) vector { return s.g.clone(sum[0]) })
	}
	c := s.operand(coefficient, len(sum))
	for i := range sum {
		s.g.VFMADD213PS(c, x[i], sum[i])
	}
	return sum
}

func (s abreast) exactProduct(a, b rank) (rounded, lost rank) {
	rounded = s.mul(a, b)
	for i := range a {
		s.g.VFMSUB213PS(rounded[i], b.at(i), a[i])
	}
	return rounded, a
}

// sweepAbreast is like sweep, but gives body n vectors at once while there are that many.
func (g *generator) sweepAbreast(s span, n int, body func(offset reg.Register, n int, m mask)) {
	offset := g.word(imm(0))
	if n > 1 {
		end := g.word(s.wholeBytes)
		g.ANDQ(imm(-n*g.bytes()), end)
		g.while(offset, end, func() {
			body(offset, n, nil)
			g.ADDQ(imm(n*g.bytes()), offset)
		})
	}
	g.while(offset, s.wholeBytes, func() {
		body(offset, 1, nil)
		g.ADDQ(imm(g.bytes()), offset)
	})
	g.unless(s.rest, 0, func() { body(offset, 1, s.tail) })
}

func (g *generator) loadRank(from operand.Mem, n int, m mask) rank {
	return times(n, func(i int) vector { return g.load(from.Offset(i*g.bytes()), m) })
}

func (g *generator) storeRank(to operand.Mem, r rank, m mask) {
	for i, v := range r {
		g.store(to.Offset(i*g.bytes()), v, m)
	}
}

// singly applies a formula to one vector for each of its arguments.
func singly(f func([]rank) []rank) func([]vector) []vector {
	return func(x []vector) []vector {
		return slices.Concat(f(times(len(x), func(i int) rank { return x[i : i+1] }))...)
	}
}
