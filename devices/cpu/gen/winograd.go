package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transform is a Winograd transform along one axis.
type transform = func(x []vector) []vector

func (g *generator) winograd(size int, input, output transform) {
	side := size + 2
	routine := func(name string, body func(p record, channel, point reg.Register)) {
		g.routine(fmt.Sprintf("winograd%d%s", size, name), "p *Patch", fmt.Sprintf("Winograd%d.%s", size, name), func() {
			p := g.record("p", "Patch")
			channel, end := g.word(imm(0)), g.word(p("Channels"))
			g.SHLQ(operand.U8(2), end)
			g.while(channel, end, func() {
				point := g.word(p("Points.Data"))
				g.ADDQ(channel, point)
				body(p, channel, point)
				g.ADDQ(imm(g.bytes()), channel)
			})
		})
	}
	entry := func(table operand.Mem, i int, channel reg.Register) operand.Mem {
		return indexed(g.word(table.Offset(i*pointer)), channel)
	}

	routine("Input", func(p record, channel, point reg.Register) {
		g.bothAxes(side, input, func(y, x int) vector {
			return g.load(entry(p("Pixels"), x*side+y, channel), nil) // by columns, so as to write by rows
		}, func(_ int, row []vector) {
			for _, v := range row {
				g.store(at(point), v, nil)
				g.ADDQ(p("Points.Row"), point)
			}
		})
	})
	routine("Output", func(p record, channel, point reg.Register) {
		g.bothAxes(side, output, func(int, int) vector {
			v := g.load(at(point), nil)
			g.ADDQ(p("Points.Row"), point)
			return v
		}, func(x int, column []vector) {
			bias := g.load(entry(p("Bias"), 0, channel), nil)
			for _, v := range column {
				g.VADDPS(bias, v, v)
			}
			g.unless(p("Addends"), 0, func() {
				for y, v := range column {
					g.VADDPS(entry(p("Addends"), y*size+x, channel), v, v)
				}
			})
			g.clamp(p, column...)
			for y, v := range column {
				g.store(entry(p("Pixels"), y*size+x, channel), v, nil)
			}
		})
	})
}

// bothAxes transforms a square that it reads row by row and writes column by column.
func (g *generator) bothAxes(side int, f transform, read func(y, x int) vector, write func(x int, column []vector)) {
	half := g.GP64()
	g.LEAQ(g.AllocLocal(side*side*g.bytes()+cacheLine).Offset(cacheLine-1), half)
	g.ANDQ(imm(-cacheLine), half)
	place := func(y, x int) operand.Mem { return at(half).Offset((y*side + x) * g.bytes()) }

	line, width := make([]vector, side), 0
	for y := range side {
		for x := range line {
			line[x] = read(y, x)
		}
		row := f(line)
		for x, v := range row {
			g.store(place(y, x), v, nil)
		}
		width = len(row)
	}
	for x := range width {
		for y := range line {
			line[y] = g.load(place(y, x), nil)
		}
		write(x, f(line))
	}
}
