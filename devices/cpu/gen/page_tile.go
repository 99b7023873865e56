package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// fewPageRows is the most rows for which widening a page once for every tile costs less than a widened copy.
// AVX2's page tiles serve any number, since they have as many sums as its tallest tile.
const fewPageRows = 9

// pageTiles writes the low tiles that read a decoder's keys and values where they lie. A page
// is too short for the CPU to see where the reading is going, so each step fetches ahead.
func (g *generator) pageTiles() {
	g.settings += fmt.Sprintf("tier.mostPageRows = %d\n", map[isa]int{avx512: fewPageRows, avx2: math.MaxInt32}[g.isa])
	for rows := 1; rows <= int(g.shared("LowRows")); rows++ {
		g.pageTile("Float32", rows, float, func(from operand.Mem) vector { return g.load(from, nil) })
		g.pageTile("Float16", rows, 2, g.halves()[0].load)
	}
}

func (g *generator) pageTile(dtype string, rows, size int, load func(operand.Mem) vector) {
	cols := int(g.shared("PageTileCols"))
	g.routine(fmt.Sprintf("pageTile%sx%d", dtype, rows), "t *Tile, count int", fmt.Sprintf("pageTiles%s[%d]", dtype, rows-1), func() {
		t := g.newTile("Tile", rows, cols/g.lanes)
		t.column(func(table operand.Mem, ahead reg.Register) {
			b, bStep, aheadStep := t.word(t.field("B.Data")), t.word(t.field("B.Row")), t.word(t.field("AheadStep"))
			t.everyTap(table, func(rows []reg.Register, k reg.Register) {
				t.while(k, imm(0), func() {
					for line := 0; line < cols*size; line += cacheLine {
						t.PREFETCHT0(at(ahead).Offset(line))
					}
					t.ADDQ(aheadStep, ahead)
					left := times(len(rows), func(r int) vector { return t.broadcast(indexed(rows[r], k)) })
					for v := range t.sums[0] {
						right := load(at(b).Offset(v * t.lanes * size))
						for r, sums := range t.sums {
							t.VFMADD231PS(right, left[r], sums[v])
						}
					}
					t.ADDQ(bStep, b)
					t.ADDQ(imm(float), k)
				})
			})
		})
	})
}
