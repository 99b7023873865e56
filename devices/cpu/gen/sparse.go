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
					t.PREFETCHT1(at(ahead))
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
		rows := times(int(g.shared("TileRows")), func(r int) reg.Register { return g.word(l("Rows").Offset(r * pointer)) })
		list, places, k, end := g.word(l("End")), g.word(l("Places")), g.word(imm(0)), g.word(l("Depth"))
		g.SHLQ(operand.U8(2), end)
		const eachEntry = 1<<16 | 1
		zero, first, advance := g.bits(0), g.bits(0), g.bits(uint32(g.bytes())*eachEntry)
		g.while(k, end, func() {
			some, lanes, count, entries := g.load(indexed(rows[0], k), nil), g.GP64(), g.GP64(), g.XMM()
			for _, row := range rows[1:] {
				g.VORPS(indexed(row, k), some, some)
			}
			const unequalOrNaN = 0x04
			g.VMOVMSKPS(g.compare(unequalOrNaN, some, zero), lanes.As32())
			g.POPCNTQ(lanes, count)
			g.ADDQ(lanes, lanes)
			g.VPADDW(at(places).Idx(lanes, uint8(g.lanes*listEntry/2)), first.AsX(), entries)
			g.VMOVDQU(entries, at(list))
			g.LEAQ(at(list).Idx(count, listEntry), list)
			g.VPADDW(advance, first, first)
			g.ADDQ(imm(g.bytes()), k)
		})
		g.MOVQ(list, l("End"))
	})
}
