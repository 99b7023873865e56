package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// rounding writes the routines that round rows for the tiles of quantised products. They take a run
// for each quad of a vector at once, so that one instruction works out a figure of all of them.
func (g *generator) rounding(d dot, rows int) {
	g.routine("round", roundParameters, "Coded.round", func() { g.roundRuns(d, rows, g.sumsOfRuns) })
	if d == vnni {
		g.routine("lift", roundParameters, "Coded.lift", func() { g.roundRuns(d, rows, g.liftsOfRuns) })
	}
}

// runFigures gives the four floats that follow each run's codes, from its scale and the sums of each half's codes.
type runFigures func(scale vector, halves rank) [quad]vector

func (g *generator) roundRuns(d dot, rows int, figures runFigures) {
	dst, x, runs := g.word(g.parameter("dst")), g.word(g.parameter("x")), g.word(g.parameter("runs"))
	runBytes, recordStep := int(g.shared("Run"))*float, rows*g.sizeOf("Rounded")
	for _, count := range []int{g.quads(), 1} { // a run that is left over fills every quad
		g.while(g.word(imm(count-1)), runs, func() {
			from := times(g.quads(), func(i int) operand.Mem { return at(x).Offset(i % count * runBytes) })
			to := times(count, func(i int) operand.Mem { return at(dst).Offset(i * recordStep) })
			g.roundAbreast(d, to, from, figures)
			g.ADDQ(imm(count*runBytes), x)
			g.ADDQ(imm(count*recordStep), dst)
			g.SUBQ(imm(count), runs)
		})
	}
}

func (g *generator) roundAbreast(d dot, to, from []operand.Mem, figures runFigures) {
	size, runVectors := int(g.shared("Run")), int(g.shared("Run"))/g.lanes
	greatest := g.foldEach(times(len(from), func(i int) vector { return g.magnitudes(d, g.loadRank(from[i], runVectors, nil)) }), g.greaterBits)
	greatest = g.greaterBits(greatest, g.constant(leastMagnitude))
	inverses, scale := g.div(g.constant(greatestCode), greatest), g.mul(greatest, g.constant(1.0/greatestCode))

	var codes, sums rank
	for i, run := range from {
		inverse := g.spreadQuad(inverses, i)
		for v := range runVectors {
			code := g.apply(g.VMULPS, inverse, run.Offset(v*g.bytes()))
			g.VCVTPS2DQ(code, code)
			codes = append(codes, code)
		}
		if len(codes) < quad {
			continue
		}
		packed := g.packBytes(codes)
		codes, sums = nil, append(sums, g.sumFours(d, packed))
		for runs, part := g.bytes()/size, 0; part < runs; part++ {
			if place := i + 1 - runs + part; place < len(to) {
				g.storePart(to[place], packed, part, size)
			}
		}
	}

	halves := g.dealQuads(sums[0], sums[1]).each(func(v vector) vector {
		v = g.withinQuads(v, func(a, b vector) vector { return g.apply(g.VPADDD, a, b) })
		g.VCVTDQ2PS(v, v)
		return v
	})
	f := figures(scale, halves)
	records := g.apply(g.VUNPCKLPD, g.apply(g.VUNPCKLPS, f[0], f[1]), g.apply(g.VUNPCKLPS, f[2], f[3]))
	for i, record := range to {
		g.storePart(record.Offset(size), records, i, quad*float)
	}
}

// greaterBits compares magnitudes by their bits, so that NaN is the greatest.
func (g *generator) greaterBits(a, b vector) vector { return g.apply(g.VPMAXUD, a, b) }

// magnitudes returns the greatest in each lane of a run. For paired products, the sums of pairs
// count among them, and greatestCode leaves room for both of a pair to round up.
func (g *generator) magnitudes(d dot, values rank) vector {
	if d == paired {
		for pair := range slices.Chunk(values, 2) {
			evens, odds := g.vector(), g.vector()
			g.VSHUFPS(operand.U8(0x88), pair[1], pair[0], evens)
			g.VSHUFPS(operand.U8(0xdd), pair[1], pair[0], odds)
			values = append(values, g.add(evens, odds))
		}
	}
	sizes := values.each(func(v vector) vector { return g.apply(g.VANDPS, v, g.uniform(signBit-1)) })
	for len(sizes) > 1 {
		sizes = append(sizes[2:], g.greaterBits(sizes[0], sizes[1]))
	}
	return sizes[0]
}

// packBytes narrows four vectors of integers to signed bytes, in order.
func (g *generator) packBytes(v rank) vector {
	// Packing works within quads, and so leaves each vector's bytes dealt out among them.
	packed := g.apply(g.VPACKSSWB, g.apply(g.VPACKSSDW, v[0], v[1]), g.apply(g.VPACKSSDW, v[2], v[3]))
	order := times(g.lanes, func(i int) uint32 { return uint32(i%g.quads()*quad + i/g.quads()) })
	return g.apply(g.VPERMD, g.load(g.literal(order), nil), packed)
}

// sumFours adds up the signed bytes of each lane.
func (g *generator) sumFours(d dot, bytes vector) vector {
	if d == paired {
		return g.apply(g.VPMADDWD, g.apply(g.VPMADDUBSW, g.bits(eachByte), bytes), g.uniform(1<<16|1))
	}
	sum := g.bits(0)
	g.VPDPBUSD(bytes, g.bits(eachByte), sum)
	return sum
}

// sumsOfRuns gives the figures of a simd.Rounded.
func (g *generator) sumsOfRuns(scale vector, halves rank) [quad]vector {
	halves = zip(halves, rank{g.mul(scale, g.broadcast(g.parameter("factor")))}, g.mul)
	return [quad]vector{scale, g.add(halves[0], halves[1]), halves[0], halves[1]}
}

// liftsOfRuns gives those of a simd.Lifted. It clears the scale's last two bits, so that its product
// with the lift, which has two, is exact.
func (g *generator) liftsOfRuns(scale vector, halves rank) [quad]vector {
	const lift = 3 << 22
	g.VANDPS(g.uniform(math.MaxUint32&^3), scale, scale)
	start := g.add(halves[0], halves[1])
	g.VFMADD213PS(g.constant(lift), g.broadcast(g.parameter("factor")), start)
	return [quad]vector{scale, start, g.mul(scale, g.constant(-lift)), scale}
}
