package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// listEntry is the bytes in an entry of a list of steps.
const listEntry = 2

// sparseTiles writes tiles of a whole panel that take only the steps of a list.
func (g *generator) sparseTiles() {
	for rows := int(g.shared("LowRows")); rows <= int(g.shared("TileRows")); rows++ {
		g.routine(fmt.Sprintf("sparseTile%d", rows), "t *Tile, count int", fmt.Sprintf("sparseTiles[%d]", rows-1), func() {
			t := g.newTile("Tile", rows, g.panel)
			t.column(t.accumulateListed)
		})
	}
}

func (t *tile) accumulateListed(table operand.Mem, ahead reg.Register) {
	turn, rowBytes := int(t.shared("listTurn")), t.panel*t.bytes()
	b, list, tap := t.word(t.field("B.Data")), t.word(t.field("List")), t.local(table)
	fetch := t.fetcher(ahead)
	t.repeat(t.local(t.field("Taps")), func() {
		entries, end := t.word(tap), t.GP64()
		rows := times(len(t.sums), func(r int) reg.Register { return t.word(at(entries).Offset(r * pointer)) })
		t.ADDQ(t.field("A.Row"), entries)
		t.MOVQ(entries, tap)
		t.MOVWQZX(at(list), end)
		t.ADDQ(imm(listEntry), list)
		t.LEAQ(at(list).Idx(end, listEntry), end)
		t.while(list, t.local(end), func() {
			unfetched, interval := 0, fetchInterval(len(t.sums), t.shared)
			for i := range turn {
				k, row := t.GP64(), t.GP64()
				t.MOVWQZX(at(list).Offset(i*listEntry), k)
				t.IMUL3Q(imm(rowBytes/float), k, row)
				t.step(rows, k, 0, indexed(b, row))
				for unfetched += rowBytes; unfetched >= interval; unfetched -= interval {
					fetch()
					t.ADDQ(t.field("AheadStep"), ahead)
				}
			}
			t.ADDQ(imm(turn*listEntry), list)
		})
		tapBytes := t.GP64()
		t.IMUL3Q(imm(rowBytes), t.field("Depth"), tapBytes)
		t.ADDQ(tapBytes, b)
	})
	t.MOVQ(list, t.field("List"))
}

// listSteps writes the routine that finds the steps at which any of some rows is not zero.
func (g *generator) listSteps() {
	g.routine("listSteps", "l *Listing", "listSteps", func() {
		l := g.record("l", "Listing")
		depth, list, zero := g.span(l("Depth")), g.word(l("End")), g.bits(0)
		rows := times(int(g.shared("TileRows")), func(r int) reg.Register { return g.word(l("Rows").Offset(r * pointer)) })
		appendSteps := g.stepAppender(l, list)
		g.sweep(depth, func(k reg.Register, m mask) {
			some, count := g.load(indexed(rows[0], k), m), g.GP64()
			for _, row := range rows[1:] {
				g.VORPS(g.source(indexed(row, k), m), some, some)
			}
			const unequalOrNaN = 0x04
			g.POPCNTQ(appendSteps(g.compare(unequalOrNaN, some, zero)), count)
			g.LEAQ(at(list).Idx(count, listEntry), list)
		})
		g.MOVQ(list, l("End"))
	})
}

// stepAppender returns what stores the offsets of the chosen lanes of each vector in turn, and gives as many set bits.
func (g *generator) stepAppender(l record, list reg.Register) func(chosen mask) reg.Register {
	if g.isa == avx512 {
		offsets, advance := g.load(g.literal(times(g.lanes, func(i int) uint32 { return uint32(i * float) })), nil), g.bits(uint32(g.bytes()))
		return func(chosen mask) reg.Register {
			lanes, entries := g.GP64(), g.vector()
			g.KMOVW(chosen, lanes.As32())
			g.VPCOMPRESSD_Z(offsets, chosen, entries)
			g.VPMOVDW(entries, at(list))
			g.VPADDD(advance, offsets, offsets)
			return lanes
		}
	}
	const eachEntry = 1<<16 | 1
	places, first, advance := g.word(l("Places")), g.bits(0), g.bits(uint32(g.bytes())*eachEntry)
	return func(chosen mask) reg.Register {
		lanes, entries := g.GP64(), g.XMM()
		g.VMOVMSKPS(chosen, lanes.As32())
		g.ADDQ(lanes, lanes)
		g.VPADDW(at(places).Idx(lanes, uint8(g.lanes*listEntry/2)), first.AsX(), entries)
		g.VMOVDQU(entries, at(list))
		g.VPADDW(advance, first, first)
		return lanes
	}
}
