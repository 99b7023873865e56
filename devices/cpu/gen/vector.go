package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hides the differences between the instruction sets.

type vector = reg.VecVirtual

// mask chooses lanes. Nil chooses all.
type mask = reg.Register

func (g *generator) bytes() int { return g.lanes * float }

func (g *generator) vector() vector {
	if g.isa == avx512 {
		return g.ZMM()
	}
	return g.YMM()
}

// firstLanes chooses from none to all of the first lanes.
func (g *generator) firstLanes(count reg.Register) mask {
	if g.isa == avx512 {
		bits, m := g.word(imm(1)), g.K()
		g.MOVQ(count, reg.RCX)
		g.SHLQ(reg.CL, bits)
		g.DECQ(bits)
		g.KMOVW(bits.As32(), m)
		return m
	}
	boundary, back, m := g.GP64(), g.word(count), g.vector()
	g.LEAQ(g.pool().Offset(g.bytes()), boundary)
	g.NEGQ(back)
	g.VMOVUPS(at(boundary).Idx(back, float), m)
	return m
}

// loadInto reads the chosen lanes and clears the rest.
func (g *generator) loadInto(v vector, from operand.Mem, m mask) vector {
	switch {
	case m == nil:
		g.VMOVUPS(from, v)
	case g.isa == avx512:
		g.VMOVUPS_Z(from, m, v)
	default:
		g.VMASKMOVPS(from, m, v)
	}
	return v
}

func (g *generator) load(from operand.Mem, m mask) vector { return g.loadInto(g.vector(), from, m) }

// source is like load, but leaves a whole vector for its one reader to fetch.
func (g *generator) source(from operand.Mem, m mask) operand.Op {
	if m == nil {
		return from
	}
	return g.load(from, m)
}

func (g *generator) store(to operand.Mem, v vector, m mask) {
	switch {
	case m == nil:
		g.VMOVUPS(v, to)
	case g.isa == avx512:
		g.VMOVUPS(v, m, to)
	default:
		g.VMASKMOVPS(v, m, to)
	}
}

func (g *generator) broadcast(from operand.Mem) vector {
	v := g.vector()
	g.VBROADCASTSS(from, v)
	return v
}

func (g *generator) bits(pattern uint32) vector {
	if !slices.Contains(g.constants, pattern) {
		g.constants = append(g.constants, pattern)
	}
	return g.broadcast(g.pool().Offset(2*g.bytes() + float*slices.Index(g.constants, pattern)))
}

// uniform is like bits, but is a whole vector in memory, aligned to its size.
func (g *generator) uniform(pattern uint32) operand.Mem {
	return g.literal(slices.Repeat([]uint32{pattern}, g.lanes))
}

// literal is a vector in memory, aligned to its size.
func (g *generator) literal(lanes []uint32) operand.Mem {
	for i := 0; ; i += g.lanes {
		for len(g.constants) < i+g.lanes {
			g.constants = append(g.constants, lanes[len(g.constants)%g.lanes])
		}
		if slices.Equal(g.constants[i:i+g.lanes], lanes) {
			return g.pool().Offset(2*g.bytes() + float*i)
		}
	}
}

func (g *generator) constant(x float64) vector { return g.bits(math.Float32bits(float32(x))) }

func (g *generator) clone(x vector) vector {
	v := g.vector()
	g.VMOVAPS(x, v)
	return v
}

// apply returns a op b in a new register.
func (g *generator) apply(op func(...operand.Op), a vector, b operand.Op) vector {
	v := g.vector()
	op(b, a, v)
	return v
}

func (g *generator) add(a, b vector) vector { return g.apply(g.VADDPS, a, b) }
func (g *generator) sub(a, b vector) vector { return g.apply(g.VSUBPS, a, b) }
func (g *generator) mul(a, b vector) vector { return g.apply(g.VMULPS, a, b) }
func (g *generator) div(a, b vector) vector { return g.apply(g.VDIVPS, a, b) }

// atLeast and atMost pass on a NaN in x.
func (g *generator) atLeast(x, bound vector) vector { return g.apply(g.VMAXPS, bound, x) }
func (g *generator) atMost(x, bound vector) vector  { return g.apply(g.VMINPS, bound, x) }

// max and min pass on a NaN in either argument.
func (g *generator) max(a, b vector) vector { return g.pick(g.isNaN(b), b, g.atLeast(a, b)) }
func (g *generator) min(a, b vector) vector { return g.pick(g.isNaN(b), b, g.atMost(a, b)) }

// clamp bounds vectors in place by a record's Clamp.
func (g *generator) clamp(r record, vectors ...vector) {
	low, high := g.broadcast(r("Clamp.Low")), g.broadcast(r("Clamp.High"))
	for _, v := range vectors {
		g.VMAXPS(v, low, v)
		g.VMINPS(v, high, v)
	}
}

const signBit = 1 << 31

func (g *generator) compare(predicate uint8, a, b vector) mask {
	m := mask(g.vector())
	if g.isa == avx512 {
		m = g.K()
	}
	g.VCMPPS(operand.U8(predicate), b, a, m)
	return m
}

func (g *generator) less(a, b vector) mask { return g.compare(0x11, a, b) }
func (g *generator) isNaN(x vector) mask   { return g.compare(0x03, x, x) }

// pick takes the chosen lanes from yes and the rest from no.
func (g *generator) pick(m mask, yes, no vector) vector {
	if m == nil {
		return yes
	}
	if g.isa == avx512 {
		v := g.clone(no)
		g.VMOVAPS(yes, m, v)
		return v
	}
	v := g.vector()
	g.VBLENDVPS(m, yes, no, v)
	return v
}

// The directions of round.
const (
	toEven = iota + 8
	down
	up
)

func (g *generator) round(x vector, direction uint8) vector {
	v := g.vector()
	if g.isa == avx512 {
		g.VRNDSCALEPS(operand.U8(direction), x, v)
	} else {
		g.VROUNDPS(operand.U8(direction), x, v)
	}
	return v
}
