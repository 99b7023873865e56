package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// turnVectors is about the vectors of B that one turn of a tile's inner loop reads.
const turnVectors = 8

func (g *generator) tiles() {
	g.everyTile("tile", "tiles", "Tile", func(t *tile) { t.column(t.accumulate) })
}

// everyTile writes a routine for each size of tile.
func (g *generator) everyTile(prefix, table, typeName string, body func(*tile)) {
	for rows := 1; rows <= int(g.shared("TileRows")); rows++ {
		for vectors := 1; vectors <= g.panel; vectors++ {
			if g.fetchesToL1 && (vectors < g.panel || rows <= int(g.shared("LowRows"))) {
				continue // where it would gain nothing
			}
			name, slot := fmt.Sprintf("%s%dx%d", prefix, rows, vectors), fmt.Sprintf("%s[%d][%d]", table, rows-1, vectors-1)
			g.routine(name, "t *"+typeName+", count int", slot, func() {
				body(g.newTile(typeName, rows, vectors))
			})
		}
	}
}

// tile writes the routine for one size of tile, whose sums stay in registers.
type tile struct {
	*generator
	field record
	sums  [][]vector
	// lastLanes is how much of a row's last vector is in use.
	lastLanes operand.Mem
}

func (g *generator) newTile(typeName string, rows, vectors int) *tile {
	t := &tile{generator: g, field: g.record("t", typeName), sums: make([][]vector, rows)}
	for r := range t.sums {
		for range vectors {
			t.sums[r] = append(t.sums[r], g.vector())
		}
	}
	lanes := t.word(t.field("Cols"))
	t.SUBQ(imm((vectors-1)*t.lanes), lanes)
	t.lastLanes = t.local(lanes)
	return t
}

func (t *tile) column(accumulate func(table operand.Mem, ahead reg.Register)) {
	table, ahead := t.local(t.field("A.Data")), t.word(t.field("Ahead"))
	start, addend, c := t.local(t.field("Start.Data")), t.local(t.field("Addend.Data")), t.local(t.field("C.Data"))
	all := slices.Concat(t.sums...)

	t.repeat(t.local(t.parameter("count")), func() {
		t.either(start, 0, func() {
			for _, sum := range all {
				t.VXORPS(sum, sum, sum)
			}
		}, func() {
			t.visit("Start", start, func(sum vector, place operand.Mem, m mask) { t.loadInto(sum, place, m) })
		})
		t.unless(addend, 0, func() { t.prefetch("Addend", addend) })
		t.prefetch("C", c)

		accumulate(table, ahead)

		t.unless(addend, 0, func() {
			t.visit("Addend", addend, func(sum vector, place operand.Mem, m mask) { t.VADDPS(t.source(place, m), sum, sum) })
		})
		plain := t.label("plain")
		t.CMPB(t.field("Clamped"), operand.U8(0))
		t.JE(plain)
		t.clamp(t.field, all...)
		t.mark(plain)
		t.visit("C", c, func(sum vector, place operand.Mem, m mask) { t.store(place, sum, m) })
		t.ADDQ(imm(len(t.sums)*pointer), table)
	})
	t.MOVQ(ahead, t.field("Ahead"))
}

// visit pairs each sum with its place in a grid, and moves cursor to the next tile.
func (t *tile) visit(grid string, cursor operand.Mem, body func(sum vector, place operand.Mem, m mask)) {
	row, step := t.word(cursor), t.word(t.field(grid+".Row"))
	pass := func(tail mask) {
		for _, sums := range t.sums {
			for v, sum := range sums {
				var m mask
				if v == len(sums)-1 {
					m = tail
				}
				body(sum, at(row).Offset(v*t.bytes()), m)
			}
			t.ADDQ(step, row)
		}
	}
	masked := func() { pass(t.firstLanes(t.word(t.lastLanes))) }
	if t.isa == avx512 {
		masked()
	} else { // where masked stores are slow
		t.either(t.lastLanes, t.lanes, func() { pass(nil) }, masked)
	}
	t.MOVQ(row, cursor)
}

// prefetch asks for a grid's part of the tile, to have it when the sums are ready.
func (t *tile) prefetch(grid string, cursor operand.Mem) {
	row := t.word(cursor)
	for range t.sums {
		for offset := 0; offset < len(t.sums[0])*t.bytes(); offset += cacheLine {
			t.PREFETCHT0(at(row).Offset(offset))
		}
		t.ADDQ(t.field(grid+".Row"), row)
	}
}

// fetchInterval is the bytes of B that a tile reads for each fetch ahead.
func fetchInterval(rows int, shared func(string) float64) int {
	if rows <= int(shared("LowRows")) {
		return cacheLine
	}
	return int(shared("tallFetchInterval"))
}

// fetcher returns what makes one fetch, and does not move ahead.
func (t *tile) fetcher(ahead reg.Register) func() {
	if len(t.sums) <= int(t.shared("LowRows")) {
		return func() { t.fetchLine(at(ahead)) }
	}
	gap := t.word(t.field("aheadGap"))
	return func() {
		t.fetchLine(at(ahead))
		t.fetchLine(indexed(ahead, gap))
	}
}

func (t *tile) fetchLine(line operand.Mem) {
	if t.fetchesToL1 {
		t.PREFETCHT0(line)
	} else {
		t.PREFETCHT1(line)
	}
}

// accumulate adds the products of every tap to the sums.
func (t *tile) accumulate(table operand.Mem, ahead reg.Register) {
	b, bStep, vectors := t.word(t.field("B.Data")), t.word(t.field("B.Row")), len(t.sums[0])
	fetch, aheadStep, interval := t.fetcher(ahead), t.word(t.field("AheadStep")), fetchInterval(len(t.sums), t.shared)
	t.everyTap(table, func(rows []reg.Register, k reg.Register) {
		if t.isa == avx2 && len(t.sums) > int(t.shared("LowRows")) && vectors == t.panel {
			t.packedTurns(rows, k, b, bStep, aheadStep, func(stride int) {
				fetch()
				t.LEAQ(at(ahead).Idx(aheadStep, uint8(stride)), ahead)
			})
		}
		steps := func(n int) {
			unfetched := 0
			for i := range n {
				t.step(rows, k, i*float, at(b))
				t.ADDQ(bStep, b)
				for unfetched += vectors * t.bytes(); unfetched >= interval; unfetched -= interval {
					fetch()
					t.ADDQ(aheadStep, ahead)
				}
			}
			t.ADDQ(imm(n*float), k)
		}
		unroll := (turnVectors + vectors - 1) / vectors
		t.while(k, imm(-(unroll-1)*float), func() { steps(unroll) })
		t.while(k, imm(0), func() { steps(1) })
	})
}

// packedTurns takes most of the steps of a tile whose B has its rows end to end, with hardly an
// instruction besides the loads and the multiply-adds. A core whose other thread is busy issues
// about three a cycle, and then every one counts. A turn fetches no more often than once a line.
func (t *tile) packedTurns(rows []reg.Register, k, b, bStep, aheadStep reg.Register, fetch func(stride int)) {
	const steps = 8
	rowBytes, end := t.panel*t.bytes(), t.label("end")
	t.CMPQ(bStep, imm(rowBytes))
	t.JNE(end)
	aheadSteps := steps * rowBytes / fetchInterval(len(t.sums), t.shared)
	for stride := aheadSteps; stride > 0; stride /= 2 {
		next := t.label("next")
		if stride > 1 {
			t.CMPQ(aheadStep, imm(cacheLine/stride))
			t.JG(next)
		}
		t.while(k, imm(-(steps-1)*float), func() {
			for i := range steps {
				t.step(rows, k, i*float, at(b).Offset(i*rowBytes))
				if (i+1)*aheadSteps%(steps*stride) == 0 {
					fetch(stride)
				}
			}
			t.ADDQ(imm(steps*rowBytes), b)
			t.ADDQ(imm(steps*float), k)
		})
		if stride > 1 {
			t.JMP(end)
			t.mark(next)
		}
	}
	t.mark(end)
}

// everyTap runs body on each tap of A. The rows point past their ends, and body counts
// k up to zero, in bytes.
func (t *tile) everyTap(table operand.Mem, body func(rows []reg.Register, k reg.Register)) {
	tap := t.local(table)
	t.repeat(t.local(t.field("Taps")), func() {
		k, entries := t.word(t.field("Depth")), t.word(tap)
		t.SHLQ(operand.U8(2), k)
		rows := make([]reg.Register, len(t.sums))
		for r := range rows {
			rows[r] = t.word(at(entries).Offset(r * pointer))
			t.ADDQ(k, rows[r])
		}
		t.ADDQ(t.field("A.Row"), entries)
		t.MOVQ(entries, tap)
		t.NEGQ(k)
		body(rows, k)
	})
}

// step adds the product of one column of A and one row of B.
func (t *tile) step(rows []reg.Register, k reg.Register, offset int, b operand.Mem) {
	right := make([]vector, len(t.sums[0]))
	for v := range right {
		right[v] = t.load(b.Offset(v*t.bytes()), nil)
	}
	for r, sums := range t.sums {
		left := t.broadcast(indexed(rows[r], k).Offset(offset))
		for v, sum := range sums {
			t.VFMADD231PS(right[v], left, sum)
		}
	}
}

func (g *generator) spin() {
	g.routine("spin", "rounds int", "Spin", func() {
		x, sums := g.constant(0.5), make([]vector, 12)
		for i := range sums {
			sums[i] = g.clone(x)
		}
		g.repeat(g.word(g.parameter("rounds")), func() {
			for _, sum := range sums {
				g.VFMADD231PS(x, x, sum)
			}
		})
	})
}
