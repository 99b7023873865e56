package main

import (
	"fmt"
	"slices"
)

func (n *neon) tiles() {
	for rows := range int(n.shared("TileRows")) {
		for vectors := range neonISA.panel {
			name, slot := fmt.Sprintf("tile%dx%d", rows+1, vectors+1), fmt.Sprintf("tiles[%d][%d]", rows, vectors)
			n.routine(name, "t *Tile, count int", slot, func() {
				t := neonTile{structure: n.structure("t"), sums: make([][]*register, rows+1)}
				t.column(vectors + 1)
			})
		}
	}
}

// neonTile writes the routine for one size of tile, whose sums stay in registers.
type neonTile struct {
	structure
	sums [][]*register
	// oddLanes is how much of a row's last vector is in use, or 0 for all of it.
	oddLanes *register
}

func (t *neonTile) column(vectors int) {
	t.oddLanes = t.word("AND $3, R%d, R%d", t.field("Tile_Cols"))
	table, ahead := t.field("Tile_A+Grid_Data"), t.field("Tile_Ahead")
	start, addend, c := t.field("Tile_Start+Grid_Data"), t.field("Tile_Addend+Grid_Data"), t.field("Tile_C+Grid_Data")
	t.repeat(t.parameter("count"), func() {
		for r := range t.sums {
			for range vectors {
				t.sums[r] = append(t.sums[r], t.constant(0))
			}
		}
		t.addGrid("Tile_Start", start)
		t.taps(table, ahead)
		t.addGrid("Tile_Addend", addend)
		t.nonzero(t.word("MOVBU Tile_Clamped(R%d), R%d", t.base), func() { t.clamp("Tile_Clamp", slices.Concat(t.sums...)) })
		t.visit("Tile_C", c, func(sum *register, offset int, odd bool) {
			if odd {
				t.part(c, offset, "FMOVS F%d, (R%d)", "FMOVD F%d, (R%d)", "VST1 V%d.S[2], (R%d)", sum)
			} else {
				t.storeAt(c, offset, sum)
			}
		})
		t.move(table, len(t.sums)*pointer)
	})
	t.emit("MOVD R%d, Tile_Ahead(R%d)", ahead, t.base)
}

// addGrid adds the tile's part of a grid to the sums, unless the grid has no data.
func (t *neonTile) addGrid(grid string, row *register) {
	t.nonzero(row, func() {
		t.visit(grid, row, func(sum *register, offset int, odd bool) {
			x := &register{isVector: true}
			if odd {
				t.part(row, offset, "FMOVS (R%[2]d), F%[1]d", "FMOVD (R%[2]d), F%[1]d", "VLD1 (R%[2]d), V%[1]d.S[2]", x)
			} else {
				x = t.loadAt(row, offset)
			}
			t.encode(fadd, sum, sum, x)
		})
	})
}

// visit pairs each sum with its offset from row, which it moves on to the next tile.
func (t *neonTile) visit(grid string, row *register, body func(sum *register, offset int, odd bool)) {
	step := t.field(grid + "+Grid_Row")
	for _, sums := range t.sums {
		last := len(sums) - 1
		for v, sum := range sums[:last] {
			body(sum, v*neonBytes, false)
		}
		t.either(t.oddLanes, func() { body(sums[last], last*neonBytes, false) }, func() { body(sums[last], last*neonBytes, true) })
		t.move(row, step)
	}
}

// part loads or stores the odd lanes of v, given the instructions for its first lane,
// its first two, and its third.
func (t *neonTile) part(row *register, offset int, first, two, third string, v *register) {
	place, end := t.word("ADD $%d, R%d, R%d", offset, row), t.label("end")
	t.emit(first, v, place)
	t.emit("TBZ $1, R%d, %s", t.oddLanes, end)
	t.emit(two, v, place)
	t.emit("TBZ $0, R%d, %s", t.oddLanes, end)
	t.move(place, 2*float)
	t.emit(third, v, place)
	t.emit("%s:", end)
}

// taps adds the products of every tap to the sums.
func (t *neonTile) taps(table, ahead *register) {
	b, bStep := t.field("Tile_B+Grid_Data"), t.field("Tile_B+Grid_Row")
	aheadStep, tap := t.field("Tile_AheadStep"), t.copy(table)
	t.repeat(t.field("Tile_Taps"), func() {
		rows := make([]*register, len(t.sums))
		for r := range rows {
			rows[r] = t.word("MOVD %d(R%d), R%d", r*pointer, tap)
		}
		t.move(tap, t.field("Tile_A+Grid_Row"))
		t.sweep(t.field("Tile_Depth"), func(lanes int) {
			t.steps(rows, lanes, b, bStep)
			for range lanes * len(t.sums[0]) * neonBytes / fetchInterval(len(rows), t.shared) {
				t.emit("PRFM (R%d), PLDL2KEEP", ahead)
				t.move(ahead, aheadStep)
			}
		})
	})
}

// steps adds the product of some columns of A and as many rows of B.
func (t *neonTile) steps(rows []*register, columns int, b, bStep *register) {
	left := make([]*register, len(rows))
	for r, row := range rows {
		left[r] = t.read(row, columns)
	}
	for lane := range columns {
		for v := range t.sums[0] {
			right := t.loadAt(b, v*neonBytes)
			for r, sums := range t.sums {
				t.accumulateLane(sums[v], right, left[r], lane)
			}
		}
		t.move(b, bStep)
	}
}

func (n *neon) spin() {
	n.routine("spin", "rounds int", "Spin", func() {
		n.useConstants()
		x, sums := n.constant(0.5), make([]*register, 12)
		for i := range sums {
			sums[i] = n.clone(x)
		}
		n.repeat(n.parameter("rounds"), func() {
			for _, sum := range sums {
				n.accumulate(sum, x, x)
			}
		})
	})
}
