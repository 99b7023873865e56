package main

import (
	"fmt"
	"slices"
	"strings"
)

func (n *neon) tiles() {
	n.everyTile("tile", "tiles", "Tile", func(t *neonTile) {
		t.column(func(table, ahead *register) {
			aheadStep, gap, interval := t.field("Tile_AheadStep"), t.field("Tile_aheadGap"), fetchInterval(t.rows, t.shared)
			t.taps(table, floats, func(_ *register, steps int) {
				fetches := steps * t.vectors * neonBytes / interval
				if steps == whole { // a narrow last panel is the one that fetches for the next task
					fetches = max(fetches, 1)
				}
				for range fetches {
					t.emit("PRFM (R%d), PLDL2KEEP", ahead)
					if t.rows > int(t.shared("LowRows")) {
						t.emit("PRFM (R%d), PLDL2KEEP", t.word("ADD R%d, R%d, R%d", gap, ahead))
					}
					t.move(ahead, aheadStep)
				}
			})
		})
	})
}

// everyTile writes a routine for each size of tile.
func (n *neon) everyTile(prefix, table, typeName string, body func(*neonTile)) {
	for rows := range int(n.shared("TileRows")) {
		for vectors := range neonISA.panel {
			name, slot := fmt.Sprintf("%s%dx%d", prefix, rows+1, vectors+1), fmt.Sprintf("%s[%d][%d]", table, rows, vectors)
			n.tile(name, slot, typeName, rows+1, vectors+1, body)
		}
	}
}

func (n *neon) tile(name, slot, typeName string, rows, vectors int, body func(*neonTile)) {
	n.routine(name, "t *"+typeName+", count int", slot, func() {
		t := &neonTile{structure: n.structure("t"), rows: rows, vectors: vectors}
		t.oddLanes = t.word("AND $3, R%d, R%d", t.field(typeName+"_Cols"))
		body(t)
	})
}

// neonFloat is a type that B can have. Its instruction widens the lower half of a vector.
type neonFloat struct {
	name  string
	size  int
	widen opcode
}

var (
	floats     = neonFloat{name: "Float32", size: float}
	neonHalves = []neonFloat{{"Float16", 2, fcvtl}, {"BFloat16", 2, shll}}
)

// loadAs returns the v-th vector of a row as float32s.
func (n *neon) loadAs(f neonFloat, row *register, v int) *register {
	if f == floats {
		return n.loadAt(row, v*neonBytes)
	}
	return n.update(n.vector("FMOVD %d(R%d), F%d", v*whole*f.size, row), f.widen)
}

// lowTiles writes those that read 16-bit weights, and those that read a decoder's pages.
func (n *neon) lowTiles() {
	n.settings += fmt.Sprintf("tier.mostPageRows = %d\n", fewPageRows)
	for rows := 1; rows <= int(n.shared("LowRows")); rows++ {
		for _, f := range neonHalves {
			table := fmt.Sprintf("%s.Tiles[%d]", strings.ToLower(f.name), rows-1)
			n.settings += fmt.Sprintf("tier.%s = make([]func(*Tile, int), 1)\n", table)
			n.tile(fmt.Sprintf("tile%sx%d", f.name, rows), table+"[0]", "Tile", rows, neonISA.panel, func(t *neonTile) { t.stream(f) })
		}
		for _, f := range []neonFloat{floats, neonHalves[0]} {
			name, slot := fmt.Sprintf("pageTile%sx%d", f.name, rows), fmt.Sprintf("pageTiles%s[%d]", f.name, rows-1)
			n.tile(name, slot, "Tile", rows, int(n.shared("PageTileCols"))/whole, func(t *neonTile) { t.page(f) })
		}
	}
}

// streamLead is how many bytes ahead of itself a low tile fetches.
const streamLead = 4 << 10

func (t *neonTile) stream(f neonFloat) {
	t.column(func(table, _ *register) {
		t.taps(table, f, func(b *register, steps int) {
			for line := 0; line < steps*t.vectors*whole*f.size; line += cacheLine {
				t.emit("PRFM %d(R%d), PLDL2KEEP", streamLead+line, b)
			}
		})
	})
}

func (t *neonTile) page(f neonFloat) {
	t.column(func(table, ahead *register) {
		aheadStep := t.field("Tile_AheadStep")
		t.taps(table, f, func(_ *register, steps int) {
			for range steps {
				for line := 0; line < t.vectors*whole*f.size; line += cacheLine {
					t.emit("PRFM %d(R%d), PLDL1KEEP", line, ahead)
				}
				t.move(ahead, aheadStep)
			}
		})
	})
}

// neonTile writes the routine for one size of tile, whose sums stay in registers.
type neonTile struct {
	structure
	rows, vectors int
	sums          [][]*register
	// oddLanes is how much of a row's last vector is in use, or 0 for all of it.
	oddLanes *register
}

func (t *neonTile) column(accumulate func(table, ahead *register)) {
	table, ahead := t.field("Tile_A+Grid_Data"), t.field("Tile_Ahead")
	start, addend, c := t.field("Tile_Start+Grid_Data"), t.field("Tile_Addend+Grid_Data"), t.field("Tile_C+Grid_Data")
	t.repeat(t.parameter("count"), func() {
		t.clearSums()
		t.addGrid("Tile_Start", start)
		accumulate(table, ahead)
		t.addGrid("Tile_Addend", addend)
		t.nonzero(t.word("MOVBU Tile_Clamped(R%d), R%d", t.base), func() { t.clamp("Tile_Clamp", slices.Concat(t.sums...)) })
		t.storeGrid("Tile_C", c)
		t.move(table, t.rows*pointer)
	})
	t.emit("MOVD R%d, Tile_Ahead(R%d)", ahead, t.base)
}

func (t *neonTile) clearSums() {
	t.sums = times(t.rows, func(int) []*register {
		return times(t.vectors, func(int) *register { return t.constant(0) })
	})
}

func (t *neonTile) storeGrid(grid string, row *register) {
	t.visit(grid, row, func(sum *register, offset int, odd bool) {
		if odd {
			t.part(row, offset, "FMOVS F%d, (R%d)", "FMOVD F%d, (R%d)", "VST1 V%d.S[2], (R%d)", sum)
		} else {
			t.storeAt(row, offset, sum)
		}
	})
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

// taps adds the products of every tap to the sums. It calls fetch after every few steps.
func (t *neonTile) taps(table *register, f neonFloat, fetch func(b *register, steps int)) {
	b, bStep, tap := t.field("Tile_B+Grid_Data"), t.field("Tile_B+Grid_Row"), t.copy(table)
	t.repeat(t.field("Tile_Taps"), func() {
		rows := times(t.rows, func(r int) *register { return t.word("MOVD %d(R%d), R%d", r*pointer, tap) })
		t.move(tap, t.field("Tile_A+Grid_Row"))
		t.sweep(t.field("Tile_Depth"), func(steps int) {
			left := times(t.rows, func(r int) *register { return t.read(rows[r], steps) })
			t.steps(fmlaLane, left, steps, f, b, bStep)
			fetch(b, steps)
		})
	})
}

// steps adds the product of the first lanes of left and as many rows of B.
func (t *neonTile) steps(op opcode, left []*register, lanes int, f neonFloat, b *register, bStep any) {
	for lane := range lanes {
		for v := range t.vectors {
			right := t.loadAs(f, b, v)
			for r, sums := range t.sums {
				t.encode(op.lane(lane), sums[v], right, left[r])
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
