package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const unpackParameters, dotParameters = "dst *float32, b *Blocks", "dst, a *float32, b *Blocks"

// dotChains is how many sums a lone row needs, so that none waits for its last addition.
const dotChains = 4

func (g *generator) blocks() {
	panels := dotChains / g.panel
	for _, bits := range []int{4, 8} {
		g.settings += fmt.Sprintf("tier.Blocks%d.DotPanels = %d\n", bits, panels)
		g.routine(fmt.Sprint("unpack", bits), unpackParameters, fmt.Sprintf("Blocks%d.Unpack", bits), func() { g.unpack(bits) })
		g.routine(fmt.Sprint("dot", bits), dotParameters, fmt.Sprintf("Blocks%d.Dot", bits), func() { g.dot(bits, panels) })
	}
}

func (g *generator) unpack(bits int) {
	g.eachWeightRow(bits, 1, g.word(g.parameter("dst")), g.panel*g.bytes(), func(dst operand.Mem, weights func(v int) vector) {
		for v := range g.panel {
			g.store(dst.Offset(v*g.bytes()), weights(v), nil)
		}
	})
}

func (g *generator) dot(bits, panels int) {
	dst := at(g.word(g.parameter("dst")))
	sums := g.loadRank(dst, panels*g.panel, nil)
	g.eachWeightRow(bits, panels, g.word(g.parameter("a")), float, func(a operand.Mem, weights func(v int) vector) {
		left := g.broadcast(a)
		for v, sum := range sums {
			g.VFMADD231PS(weights(v), left, sum)
		}
	})
	g.storeRank(dst, sums, nil)
}

// fetchAhead is how many bytes of codes are on their way from memory.
const fetchAhead = 2048

// eachWeightRow walks down the panels that the parameter b lists. For each row, it gives body the
// place of a cursor that moves by step, and the way to compute each vector of weights.
func (g *generator) eachWeightRow(bits, panels int, cursor reg.Register, step int, body func(place operand.Mem, weights func(v int) vector)) {
	b := g.record("b", "Blocks")
	// rowsOf returns the place of each vector in a grid's current rows, and the way to the next rows.
	rowsOf := func(grid string) (place func(v int) operand.Mem, advance func()) {
		rows := times(panels, func(p int) reg.Register { return g.word(b(grid + ".Data").Offset(p * g.sizeOf("Blocks"))) })
		return func(v int) operand.Mem { return at(rows[v/g.panel]).Offset(v % g.panel * g.bytes()) }, func() {
			for _, row := range rows {
				g.ADDQ(b(grid+".Row"), row)
			}
		}
	}
	load := func(place func(int) operand.Mem) rank {
		return times(panels*g.panel, func(v int) vector { return g.load(place(v), nil) })
	}
	words, nextWords := rowsOf("Codes")
	scalesAt, nextScales := rowsOf("Scales")
	zerosAt, nextZeros := rowsOf("Zeros")
	// With several panels, each fetches the one that takes its place in the next call.
	fetcher := func(place func(int) operand.Mem) func() {
		ahead := g.word(imm(fetchAhead))
		if panels > 1 {
			g.MOVQ(place(g.panel).Base, ahead)
			g.SUBQ(place(0).Base, ahead)
			g.IMUL3Q(operand.U32(panels), ahead, ahead)
		}
		return func() {
			for v := 0; v < panels*g.panel; v += cacheLine / g.bytes() {
				g.PREFETCHT0(place(v).Idx(ahead, 1))
			}
		}
	}
	fetchWords, fetchScales, fetchZeros := fetcher(words), fetcher(scalesAt), fetcher(zerosAt)
	g.repeat(g.word(b("Count")), func() {
		scales, zeros := load(scalesAt), load(zerosAt)
		fetchScales()
		fetchZeros()
		g.repeat(g.word(b("Words")), func() {
			fetchWords()
			for i := range 32 / bits {
				centred := g.centring(i*bits, bits)
				body(at(cursor).Offset(i*step), func(v int) vector { return g.mul(centred(words(v), zeros[v]), scales[v]) })
			}
			nextWords()
			g.ADDQ(imm(32/bits*step), cursor)
		})
		nextScales()
		nextZeros()
	})
}

// centring returns the way to get the code that starts at a bit of each word, less its zero point. A
// code below the top is converted where it lies, since the subtraction can scale it down for nothing.
func (g *generator) centring(first, bits int) func(words operand.Mem, zeros vector) vector {
	if first+bits == 32 {
		return func(words operand.Mem, zeros vector) vector {
			code := g.apply(g.VPSRLD, g.load(words, nil), operand.U8(first))
			g.VCVTDQ2PS(code, code)
			return g.sub(code, zeros)
		}
	}
	mask, unit := g.bits((1<<bits-1)<<first), g.constant(math.Ldexp(1, -first))
	return func(words operand.Mem, zeros vector) vector {
		code := g.apply(g.VANDPS, mask, words)
		g.VCVTDQ2PS(code, code)
		g.VFMSUB132PS(unit, zeros, code)
		return code
	}
}
