package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// windowFold is what differs between a depthwise convolution and the pools.
type windowFold struct {
	weighted bool
	start    func(w record, channel reg.Register, m mask) vector
	// tap folds x into total. Weight is nil unless the fold is weighted.
	tap    func(total, weight vector, x operand.Mem, m mask)
	finish func(w record, totals []vector)
}

func (g *generator) windows() {
	g.window("depthwise", "Depthwise", windowFold{
		weighted: true,
		start: func(w record, channel reg.Register, m mask) vector {
			v, bias := g.constant(0), g.word(w("Bias"))
			g.unless(bias, 0, func() { g.loadInto(v, indexed(bias, channel), m) })
			return v
		},
		tap:    func(total, weight vector, x operand.Mem, m mask) { g.VFMADD231PS(g.source(x, m), weight, total) },
		finish: func(w record, totals []vector) { g.clamp(w, totals...) },
	})
	g.window("windowMax", "WindowMax", windowFold{
		start:  func(record, reg.Register, mask) vector { return g.constant(math.Inf(-1)) },
		tap:    func(total, _ vector, x operand.Mem, m mask) { g.VMOVAPS(g.max(total, g.load(x, m)), total) },
		finish: func(record, []vector) {},
	})
	g.window("windowSum", "WindowSum", windowFold{
		start: func(record, reg.Register, mask) vector { return g.constant(0) },
		tap:   func(total, _ vector, x operand.Mem, m mask) { g.VADDPS(g.source(x, m), total, total) },
		finish: func(w record, totals []vector) {
			scale := g.broadcast(w("Scale"))
			for _, total := range totals {
				g.VMULPS(scale, total, total)
			}
		},
	})
}

// window takes pixels in groups, which share the loads of weights and hide each
// other's latency.
func (g *generator) window(name, slot string, fold windowFold) {
	g.routine(name, "w *Window", slot, func() {
		w := g.record("w", "Window")
		channels := g.span(w("Channels"))
		channels.wholeBytes, channels.rest = g.local(channels.wholeBytes), g.local(channels.rest)
		in, out, done := g.local(w("In.Data")), g.local(w("Out")), g.word(w("Pixels"))
		g.NEGQ(done)
		for _, group := range []int{8, 4, 2, 1} {
			g.while(done, imm(1-group), func() {
				g.sweep(channels, func(channel reg.Register, m mask) {
					totals := g.foldTaps(w, fold, group, in, channel, m)
					fold.finish(w, totals)
					pixel := g.word(out)
					for _, total := range totals {
						g.store(indexed(pixel, channel), total, m)
						g.ADDQ(w("OutStep"), pixel)
					}
				})
				g.advance(in, w("InStep"), group)
				g.advance(out, w("OutStep"), group)
				g.ADDQ(imm(group), done)
			})
		}
	})
}

func (g *generator) advance(cursor, step operand.Mem, times int) {
	distance := g.GP64()
	g.IMUL3Q(imm(times), step, distance)
	g.ADDQ(distance, cursor)
}

// foldTaps folds one vector of channels for a group of pixels.
func (g *generator) foldTaps(w record, fold windowFold, group int, in operand.Mem, channel reg.Register, m mask) []vector {
	totals := []vector{fold.start(w, channel, m)}
	for len(totals) < group {
		totals = append(totals, g.clone(totals[0]))
	}
	row, weightRow := g.word(in), g.word(w("Weights.Data"))
	g.ADDQ(channel, row)
	g.ADDQ(channel, weightRow)
	step, threeSteps := g.word(w("InStep")), g.GP64()
	g.LEAQ(at(step).Idx(step, 2), threeSteps)

	height := g.word(w("Height"))
	g.unless(height, 0, func() {
		g.repeat(height, func() {
			tap, weights := g.word(row), g.word(weightRow)
			g.repeat(g.word(w("Width")), func() {
				var weight vector
				if fold.weighted {
					weight = g.load(at(weights), m)
					g.ADDQ(w("Weights.Col"), weights)
				}
				base := tap
				for i, total := range totals {
					if i == 4 {
						base = g.GP64()
						g.LEAQ(at(tap).Idx(step, 4), base)
					}
					places := []operand.Mem{at(base), indexed(base, step), at(base).Idx(step, 2), indexed(base, threeSteps)}
					fold.tap(total, weight, places[i%4], m)
				}
				g.ADDQ(w("In.Col"), tap)
			})
			g.ADDQ(w("In.Row"), row)
			g.ADDQ(w("Weights.Row"), weightRow)
		})
	})
	return totals
}
