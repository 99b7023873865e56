package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// broadTiles writes low tiles that spend their spare registers on further panels. A core
// reads several runs of memory at once far faster than one, however that is prefetched.
func (g *generator) broadTiles() {
	for rows := 1; rows <= int(g.shared("LowRows")); rows++ {
		most := int(g.shared("TileRows")) / rows
		g.settings += fmt.Sprintf("tier.broadTiles[%d] = make([]func(*Tile, int), %d)\n", rows-1, most-1)
		for panels := 2; panels <= most; panels++ {
			name, slot := fmt.Sprintf("broadTile%dx%d", rows, panels), fmt.Sprintf("broadTiles[%d][%d]", rows-1, panels-2)
			g.routine(name, "t *Tile, count int", slot, func() {
				t := g.newTile("Tile", rows, panels*g.panel)
				t.column(t.accumulatePanels)
			})
		}
	}
}

// accumulatePanels adds the products of every tap to sums that span several panels.
func (t *tile) accumulatePanels(table operand.Mem, _ reg.Register) {
	panels := []reg.Register{t.word(t.field("B.Data"))}
	for len(panels)*t.panel < len(t.sums[0]) {
		next := t.word(panels[len(panels)-1])
		t.ADDQ(t.field("PanelStep"), next)
		panels = append(panels, next)
	}
	bStep := t.word(t.field("B.Row"))
	t.everyTap(table, func(rows []reg.Register, k reg.Register) {
		t.while(k, imm(0), func() {
			left := make([]vector, len(rows))
			for r, row := range rows {
				left[r] = t.broadcast(indexed(row, k))
			}
			for p, b := range panels {
				for v := range t.panel {
					right := t.load(at(b).Offset(v*t.bytes()), nil)
					for r, sums := range t.sums {
						t.VFMADD231PS(right, left[r], sums[p*t.panel+v])
					}
				}
				t.ADDQ(bStep, b)
			}
			t.ADDQ(imm(float), k)
		})
	})
}
