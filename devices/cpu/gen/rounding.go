package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rounding writes the routines that round rows for the tiles of quantised products. They use
// only AVX2, since a run is too short to gain from wider vectors.
func (g *generator) rounding(d dot, shapes codedShapes) {
	g.routine("round", roundParameters, "Coded.round", func() { g.roundRuns(d, shapes, g.storeSums) })
	if d == vnni {
		g.routine("lift", roundParameters, "Coded.lift", func() { g.roundRuns(d, shapes, g.storeLift) })
	}
}

// roundRuns stores the codes of each run, and gives finish its scale and the sums of each half's codes.
//
// It compares the bits of magnitudes, so that NaN is the greatest. For paired products, the sums of pairs
// count among them, and greatestCode leaves room for both of a pair to round up.
func (g *generator) roundRuns(d dot, shapes codedShapes, finish func(dst reg.Register, scale, halves vector)) {
	dst, x, order := g.word(g.parameter("dst")), g.word(g.parameter("x")), g.vector()
	g.MOVQ(operand.U64(0x0703060205010400), reg.RAX)
	g.VMOVQ(reg.RAX, order.AsX())
	g.VPMOVZXBD(order.AsX(), order)
	greater := func(a, b vector) vector { return g.apply(g.VPMAXUD, a, b) }
	magnitude := func(v vector) vector { return g.apply(g.VANDPS, v, g.uniform(signBit-1)) }
	g.repeat(g.word(g.parameter("runs")), func() {
		values := g.loadRank(at(x), 4, nil)
		sizes := values.each(magnitude)
		if d == paired {
			for pair := range slices.Chunk(values, 2) {
				evens, odds := g.vector(), g.vector()
				g.VSHUFPS(operand.U8(0x88), pair[1], pair[0], evens)
				g.VSHUFPS(operand.U8(0xdd), pair[1], pair[0], odds)
				sizes = append(sizes, magnitude(g.add(evens, odds)))
			}
		}
		for sizes = append(sizes, g.constant(leastMagnitude)); len(sizes) > 1; {
			sizes = append(sizes[2:], greater(sizes[0], sizes[1]))
		}
		greatest := g.across(sizes[0], greater)
		inverse, scale := g.div(g.constant(greatestCode), greatest), g.mul(greatest, g.constant(1.0/greatestCode))
		for _, v := range values {
			g.VMULPS(inverse, v, v)
			g.VCVTPS2DQ(v, v)
		}
		packed := g.apply(g.VPACKSSWB, g.apply(g.VPACKSSDW, values[0], values[1]), g.apply(g.VPACKSSDW, values[2], values[3]))
		g.VPERMD(packed, order, packed)
		g.store(g.recordAt(dst, "Rounded")("Codes"), packed, nil)

		// Each half of the vector adds up its own codes.
		halves := g.apply(g.VPMADDWD, g.apply(g.VPMADDUBSW, g.bits(eachByte), packed), g.uniform(1<<16|1))
		for _, shuffle := range []uint8{0x4e, 0xb1} {
			other := g.vector()
			g.VPSHUFD(operand.U8(shuffle), halves, other)
			g.VPADDD(other, halves, halves)
		}
		g.VCVTDQ2PS(halves, halves)
		finish(dst, scale, halves)

		g.ADDQ(imm(4*g.bytes()), x)
		g.ADDQ(imm(shapes.tallest()*g.sizeOf("Rounded")), dst)
	})
}

func (g *generator) storeSums(dst reg.Register, scale, halves vector) {
	run, upper := g.recordAt(dst, "Rounded"), g.XMM()
	halves = g.mul(halves, g.mul(scale, g.broadcast(g.parameter("factor"))))
	g.VMOVSS(scale.AsX(), run("Scale"))
	g.VEXTRACTF128(operand.U8(1), halves, upper)
	g.VMOVSS(halves.AsX(), run("Halves"))
	g.VMOVSS(upper, run("Halves").Offset(float))
	g.VADDSS(halves.AsX(), upper, upper)
	g.VMOVSS(upper, run("Sum"))
}

// storeLift clears the scale's last two bits, so that its product with the lift, which has two, is exact.
func (g *generator) storeLift(dst reg.Register, scale, halves vector) {
	const lift = 3 << 22
	run, start := g.recordAt(dst, "Lifted"), g.XMM()
	g.VANDPS(g.uniform(math.MaxUint32&^3), scale, scale)
	g.VMOVSS(scale.AsX(), run("Scale"))
	g.VMOVSS(g.mul(scale, g.constant(-lift)).AsX(), run("Drop"))
	g.VEXTRACTF128(operand.U8(1), halves, start)
	g.VADDSS(halves.AsX(), start, start)
	g.VFMADD213SS(g.constant(lift).AsX(), g.broadcast(g.parameter("factor")).AsX(), start)
	g.VMOVSS(start, run("Start"))
}
