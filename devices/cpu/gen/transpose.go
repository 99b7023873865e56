package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transpose works on squares of 8 on both tiers: memory bounds it, not shuffling.
func (g *generator) transpose() {
	const side = 8
	g.routine("transpose", "dst, x Grid, rows, cols int", "transpose", func() {
		from, to := g.word(g.parameter("x.Data")), g.word(g.parameter("dst.Data"))
		fromStep, toStep := g.word(g.parameter("x.Row")), g.word(g.parameter("dst.Row"))
		squares := func(parameter string) reg.Register {
			count := g.word(g.parameter(parameter))
			g.SHRQ(operand.U8(3), count)
			return count
		}
		g.repeat(squares("rows"), func() {
			in, out := g.word(from), g.word(to)
			g.repeat(squares("cols"), func() {
				for range 2 {
					for _, column := range g.fourColumns(g.word(in), fromStep) {
						g.VMOVUPS(column, at(out))
						g.ADDQ(toStep, out)
					}
					g.ADDQ(imm(4*float), in)
				}
			})
			g.LEAQ(at(from).Idx(fromStep, side), from)
			g.ADDQ(imm(side*float), to)
		})
	})
}

// fourColumns loads four columns of eight rows. It moves row.
func (g *generator) fourColumns(row, step reg.Register) []vector {
	var rows [4]vector
	for i := range rows {
		rows[i] = g.YMM()
		g.VBROADCASTF128(at(row), rows[i])
		g.VINSERTF128(operand.U8(1), at(row).Idx(step, 4), rows[i], rows[i])
		g.ADDQ(step, row)
	}
	mix := func(op func(...operand.Op), a, b vector) vector {
		v := g.YMM()
		op(b, a, v)
		return v
	}
	low01, high01 := mix(g.VUNPCKLPS, rows[0], rows[1]), mix(g.VUNPCKHPS, rows[0], rows[1])
	low23, high23 := mix(g.VUNPCKLPS, rows[2], rows[3]), mix(g.VUNPCKHPS, rows[2], rows[3])
	return []vector{
		mix(g.VUNPCKLPD, low01, low23), mix(g.VUNPCKHPD, low01, low23),
		mix(g.VUNPCKLPD, high01, high23), mix(g.VUNPCKHPD, high01, high23),
	}
}
