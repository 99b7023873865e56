package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachRow runs body on each row of the named Grid parameters, given their addresses.
func (g *generator) eachRow(grids []string, body func(cols span, rows []reg.Register)) {
	cols := g.span(g.parameter("cols"))
	var rows []reg.Register
	for _, grid := range grids {
		rows = append(rows, g.word(g.parameter(grid+".Data")))
	}
	g.repeat(g.word(g.parameter("rows")), func() {
		body(cols, rows)
		for i, grid := range grids {
			g.ADDQ(g.parameter(grid+".Row"), rows[i])
		}
	})
}

func (g *generator) unary(name string, f func(rank) rank) {
	g.mapRows("unary"+name, "Unary[abi."+name+"]", f)
}

func (g *generator) mapRows(name, slot string, f func(rank) rank) {
	g.routine(name, "dst, x Grid, rows, cols int", slot, func() {
		g.eachRow([]string{"dst", "x"}, func(cols span, rows []reg.Register) {
			g.sweepAbreast(cols, g.breadth(), func(offset reg.Register, n int, m mask) {
				g.storeRank(indexed(rows[0], offset), f(g.loadRank(indexed(rows[1], offset), n, m)), m)
			})
		})
	})
}

// reader gets n vectors at an offset in a row.
type reader func(offset reg.Register, n int, m mask) rank

func (g *generator) binary(name string, f func(a, b rank) rank) {
	// read writes body twice: for a row that is one element, and for one that is not.
	read := func(grid string, row reg.Register, body func(reader)) {
		g.either(g.parameter(grid+".Col"), 0, func() {
			v := g.broadcast(at(row))
			body(func(_ reg.Register, n int, _ mask) rank { return slices.Repeat(rank{v}, n) })
		}, func() {
			body(func(offset reg.Register, n int, m mask) rank { return g.loadRank(indexed(row, offset), n, m) })
		})
	}
	g.routine("binary"+name, "dst, a, b Grid, rows, cols int", "Binary[abi."+name+"]", func() {
		g.eachRow([]string{"dst", "a", "b"}, func(cols span, rows []reg.Register) {
			read("a", rows[1], func(a reader) {
				read("b", rows[2], func(b reader) {
					g.sweepAbreast(cols, g.breadth(), func(offset reg.Register, n int, m mask) {
						g.storeRank(indexed(rows[0], offset), f(a(offset, n, m), b(offset, n, m)), m)
					})
				})
			})
		})
	})
}

func (g *generator) fetch() {
	g.routine("fetch", "x Grid, rows, cols int", "Fetch", func() {
		row, size := g.word(g.parameter("x.Data")), g.word(g.parameter("cols"))
		g.SHLQ(operand.U8(2), size)
		g.repeat(g.word(g.parameter("rows")), func() {
			offset := g.word(imm(0))
			g.while(offset, size, func() {
				g.PREFETCHT1(indexed(row, offset))
				g.ADDQ(imm(cacheLine), offset)
			})
			g.ADDQ(g.parameter("x.Row"), row)
		})
	})
}

func (g *generator) folds() {
	same := func(x vector) vector { return x }
	g.fold("foldAdd", "Fold[abi.Add]", 0, g.add, same)
	g.fold("foldMax", "Fold[abi.Max]", math.Inf(-1), g.max, same)
	g.fold("foldMin", "Fold[abi.Min]", math.Inf(1), g.min, same)
	g.fold("sumSquares", "SumSquares", 0, g.add, func(x vector) vector { return g.mul(x, x) })

	g.routine("expSum", "dst, x Grid, shifts, sums *float32, rows, cols int", "ExpSum", func() {
		shifts, sums := g.word(g.parameter("shifts")), g.word(g.parameter("sums"))
		g.eachRow([]string{"dst", "x"}, func(cols span, rows []reg.Register) {
			shift := g.broadcast(at(shifts))
			g.foldRow(sums, cols, 0, g.add, func(offset reg.Register, n int, m mask) rank {
				e := g.abreast().decay(zip(g.loadRank(indexed(rows[1], offset), n, m), rank{shift}, g.sub))
				g.storeRank(indexed(rows[0], offset), e, m)
				return e
			})
			g.ADDQ(imm(float), shifts)
		})
	})
}

func (g *generator) fold(name, slot string, identity float64, f func(a, b vector) vector, term func(vector) vector) {
	g.routine(name, "dst *float32, x Grid, rows, cols int", slot, func() {
		dst := g.word(g.parameter("dst"))
		g.eachRow([]string{"x"}, func(cols span, rows []reg.Register) {
			g.foldRow(dst, cols, identity, f, func(offset reg.Register, n int, m mask) rank {
				return g.loadRank(indexed(rows[0], offset), n, m).each(term)
			})
		})
	})
}

// foldRow folds a row into the element at dst, and moves dst to the next.
func (g *generator) foldRow(dst reg.Register, cols span, identity float64, f func(a, b vector) vector, read reader) {
	total := g.constant(identity)
	const breadth = 4 // no fold needs many registers
	g.sweepAbreast(cols, breadth, func(offset reg.Register, n int, m mask) {
		terms := read(offset, n, m)
		for ; n > 1; n /= 2 { // in pairs, so that only one step waits for the total
			terms = zip(terms[:n/2], terms[n/2:], f)
		}
		g.VMOVAPS(g.pick(m, f(total, terms[0]), total), total)
	})
	g.VMOVSS(f(g.across(total, f), g.broadcast(at(dst))).AsX(), at(dst))
	g.ADDQ(imm(float), dst)
}
