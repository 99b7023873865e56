package main

import (
	"math"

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

func (g *generator) unary(name string, f func(vector) vector) {
	g.routine("unary"+name, "dst, x Grid, rows, cols int", "Unary[abi."+name+"]", func() {
		g.eachRow([]string{"dst", "x"}, func(cols span, rows []reg.Register) {
			g.sweep(cols, func(offset reg.Register, m mask) {
				g.store(indexed(rows[0], offset), f(g.load(indexed(rows[1], offset), m)), m)
			})
		})
	})
}

// reader gets the vector at an offset in a row.
type reader func(offset reg.Register, m mask) vector

func (g *generator) binary(name string, f func(a, b vector) vector) {
	// read writes body twice: for a row that is one element, and for one that is not.
	read := func(grid string, row reg.Register, body func(reader)) {
		g.either(g.parameter(grid+".Col"), 0, func() {
			v := g.broadcast(at(row))
			body(func(reg.Register, mask) vector { return v })
		}, func() {
			body(func(offset reg.Register, m mask) vector { return g.load(indexed(row, offset), m) })
		})
	}
	g.routine("binary"+name, "dst, a, b Grid, rows, cols int", "Binary[abi."+name+"]", func() {
		g.eachRow([]string{"dst", "a", "b"}, func(cols span, rows []reg.Register) {
			read("a", rows[1], func(a reader) {
				read("b", rows[2], func(b reader) {
					g.sweep(cols, func(offset reg.Register, m mask) {
						g.store(indexed(rows[0], offset), f(a(offset, m), b(offset, m)), m)
					})
				})
			})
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
			g.foldRow(sums, cols, 0, g.add, func(offset reg.Register, m mask) vector {
				e := g.formulas().decay(g.sub(g.load(indexed(rows[1], offset), m), shift))
				g.store(indexed(rows[0], offset), e, m)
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
			g.foldRow(dst, cols, identity, f, func(offset reg.Register, m mask) vector {
				return term(g.load(indexed(rows[0], offset), m))
			})
		})
	})
}

// foldRow folds a row into the element at dst, and moves dst to the next.
func (g *generator) foldRow(dst reg.Register, cols span, identity float64, f func(a, b vector) vector, read reader) {
	total := g.constant(identity)
	g.sweep(cols, func(offset reg.Register, m mask) {
		g.VMOVAPS(g.pick(m, f(total, read(offset, m)), total), total)
	})
	g.VMOVSS(f(g.across(total, f), g.broadcast(at(dst))).AsX(), at(dst))
	g.ADDQ(imm(float), dst)
}
