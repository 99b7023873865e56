package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transform is a Winograd transform along one axis.
type transform func(x []vector) []vector

// winograd writes out the matrices of simd.newWinograd, sharing the terms that
// opposite points have in common.
func (g *generator) winograd() {
	g.winogradPair(2, func(d []vector) []vector {
		return []vector{g.sub(d[2], d[0]), g.add(d[2], d[1]), g.sub(d[2], d[1]), g.sub(d[3], d[1])}
	}, func(m []vector) []vector {
		return []vector{g.add(m[0], g.add(m[1], m[2])), g.add(g.sub(m[1], m[2]), m[3])}
	})

	a, b := g.shared("nearPoint"), g.shared("farPoint")
	g.winogradPair(4, func(d []vector) []vector {
		end := func(d []vector) vector { return g.scaled(d[0], a*a*b*b, g.scaled(d[2], -a*a-b*b, d[4])) }
		pair := func(point, other float64) (plus, minus vector) {
			even, odd := g.scaled(d[2], -other*other, d[4]), g.scaled(d[1], -other*other, d[3])
			return g.scaled(odd, point, even), g.scaled(odd, -point, even)
		}
		out := []vector{0: end(d), 5: end(d[1:])}
		out[1], out[2] = pair(a, b)
		out[3], out[4] = pair(b, a)
		return out
	}, func(m []vector) []vector {
		nearSum, nearGap := g.add(m[1], m[2]), g.sub(m[1], m[2])
		farSum, farGap := g.add(m[3], m[4]), g.sub(m[3], m[4])
		return []vector{
			g.add(m[0], g.add(nearSum, farSum)),
			g.scaled(nearGap, a, g.mul(farGap, g.constant(b))),
			g.scaled(nearSum, a*a, g.mul(farSum, g.constant(b*b))),
			g.scaled(nearGap, a*a*a, g.scaled(farGap, b*b*b, m[5])),
		}
	})
}

func (g *generator) winogradPair(size int, input, output transform) {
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
