package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transform is a Winograd transform along one axis.
type transform = func(x []vector) []vector

func (g *generator) winograd() {
	near, far := g.shared("nearPoint"), g.shared("farPoint")
	input, output := g.abreast().transforms(near, far)
	routine := func(name string, factors []float64, body func(p record, channel, point reg.Register)) {
		g.routine("winograd"+name, "p *Patch", "Winograd."+name, func() {
			g.hold(factors...)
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
	writer := func(p record, point reg.Register) func(vector) {
		step := g.word(p("Points.Row"))
		return func(v vector) {
			g.store(at(point), v, nil)
			g.ADDQ(step, point)
		}
	}

	routine("Filter", []float64{near, far, near * near, far * far}, func(p record, channel, point reg.Register) {
		write := writer(p, point)
		g.abreast().filterToPoints(near, far, func(y, x int) rank {
			return rank{g.load(entry(p("Pixels"), 3*y+x, channel), nil)}
		}, func(r rank) { write(r[0]) })
	})
	routine("Input", []float64{near, far, near * near, far * far}, func(p record, channel, point reg.Register) {
		write := writer(p, point)
		g.bothAxes(singly(input), func(y, x int) vector {
			return g.load(entry(p("Pixels"), x*inputSide+y, channel), nil) // by columns, so as to write by rows
		}, func(_ int, row []vector) {
			for _, v := range row {
				write(v)
			}
		})
	})
	routine("Output", nil, func(p record, channel, point reg.Register) {
		g.bothAxes(singly(output), func(int, int) vector {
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
					g.VADDPS(entry(p("Addends"), y*outputSide+x, channel), v, v)
				}
			})
			g.clamp(p, column...)
			for y, v := range column {
				g.store(entry(p("Pixels"), y*outputSide+x, channel), v, nil)
			}
		})
	})
}

// bothAxes transforms a square that it reads row by row and writes column by column.
func (g *generator) bothAxes(f transform, read func(y, x int) vector, write func(x int, column []vector)) {
	const side = inputSide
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
