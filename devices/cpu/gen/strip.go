package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

// strips writes the depthwise convolutions whose windows overlap enough to be worth a
// routine of their own, which loads each pixel once for all the windows that read it.
func (g *generator) strips() {
	for _, width := range []int{3, 5, 7} {
		for stride := 1; stride <= 2; stride++ {
			name, slot := fmt.Sprintf("strip%dBy%d", width, stride), fmt.Sprintf("Strips[[2]int{%d, %d}]", width, stride)
			g.routine(name, "s *Strip, count int", slot, func() { g.strip(width, stride) })
		}
	}
}

func (g *generator) strip(width, stride int) {
	s, windows := g.record("s", "Strip"), int(g.shared("StripWindows"))
	channels := g.span(s("Channels"))
	table, out, outStep := g.word(s("Pixels.Data")), g.word(s("Out")), g.word(s("OutStep"))
	g.repeat(g.local(g.parameter("count")), func() {
		g.sweep(channels, func(channel reg.Register, m mask) {
			bias := g.load(indexed(g.word(s("Bias")), channel), m)
			totals := times(windows, func(int) vector { return g.clone(bias) })
			entries, tap := g.word(table), g.word(s("Weights"))
			g.repeat(g.word(s("Height")), func() {
				weights := times(width, func(int) vector {
					defer g.ADDQ(outStep, tap)
					return g.load(indexed(tap, channel), m)
				})
				for x := range (windows-1)*stride + width {
					pixel := g.load(indexed(g.word(at(entries).Offset(x*pointer)), channel), m)
					for i, total := range totals {
						if k := x - i*stride; k >= 0 && k < width {
							g.VFMADD231PS(pixel, weights[k], total)
						}
					}
				}
				g.ADDQ(s("Pixels.Row"), entries)
			})
			g.clamp(s, totals...)
			pixel := g.word(out)
			for _, total := range totals {
				g.store(indexed(pixel, channel), total, m)
				g.ADDQ(outStep, pixel)
			}
		})
		g.ADDQ(imm(windows*stride*pointer), table)
		distance := g.GP64()
		g.IMUL3Q(imm(windows), outStep, distance)
		g.ADDQ(distance, out)
	})
}
