package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// broadTiles writes low tiles that spend their spare registers on further panels. A core
// reads several runs of memory at once far faster than one, however that is prefetched.
func (g *generator) broadTiles() {
	g.lowTiles("broadTile", "broadTiles", 2, float, func(from operand.Mem) vector { return g.load(from, nil) })
}

// halfTiles writes low tiles that widen 16-bit floats as they load them.
func (g *generator) halfTiles() {
	for _, h := range g.halves() {
		g.lowTiles("tile"+h.name+"x", strings.ToLower(h.name)+".Tiles", 1, 2, h.load)
	}
}

// lowTiles writes those of at least so many panels, for a B whose elements have the given size.
func (g *generator) lowTiles(prefix, table string, least, size int, load func(operand.Mem) vector) {
	for rows := 1; rows <= int(g.shared("LowRows")); rows++ {
		most := int(g.shared("TileRows")) / rows
		g.settings += fmt.Sprintf("tier.%s[%d] = make([]func(*Tile, int), %d)\n", table, rows-1, most-least+1)
		for panels := least; panels <= most; panels++ {
			name, slot := fmt.Sprintf("%s%dx%d", prefix, rows, panels), fmt.Sprintf("%s[%d][%d]", table, rows-1, panels-least)
			g.routine(name, "t *Tile, count int", slot, func() {
				t := g.newTile("Tile", rows, panels*g.panel)
				t.column(func(pointers operand.Mem, _ reg.Register) { t.accumulatePanels(pointers, size, load) })
			})
		}
	}
}

// accumulatePanels adds the products of every tap to sums that span several panels.
func (t *tile) accumulatePanels(table operand.Mem, size int, load func(operand.Mem) vector) {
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
					right := load(at(b).Offset(v * t.lanes * size))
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
