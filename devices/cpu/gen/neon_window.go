package main

import (
	"fmt"
	"math"
)

// neonFold is what differs between a depthwise convolution and the pools.
type neonFold struct {
	weighted bool
	start    func(w structure, channel *register, lanes int) *register
	// tap folds x into total. Weight is nil unless the fold is weighted.
	tap    func(total, x, weight *register)
	finish func(w structure, totals []*register)
}

func (n *neon) windows() {
	n.window("depthwise", "Depthwise", neonFold{
		weighted: true,
		start: func(w structure, channel *register, lanes int) *register {
			v, bias := n.constant(0), w.field("Window_Bias")
			n.nonzero(bias, func() { n.encode(fadd, v, v, n.load(n.sum(bias, channel), lanes, nil)) })
			return v
		},
		tap:    func(total, x, weight *register) { n.accumulate(total, x, weight) },
		finish: func(w structure, totals []*register) { w.clamp("Window_Clamp", totals) },
	})
	n.window("windowMax", "WindowMax", neonFold{
		start:  func(structure, *register, int) *register { return n.constant(math.Inf(-1)) },
		tap:    func(total, x, _ *register) { n.encode(fmax, total, total, x) },
		finish: func(structure, []*register) {},
	})
	n.window("windowSum", "WindowSum", neonFold{
		start: func(structure, *register, int) *register { return n.constant(0) },
		tap:   func(total, x, _ *register) { n.encode(fadd, total, total, x) },
		finish: func(w structure, totals []*register) {
			scale := w.scalar("Window_Scale")
			for _, total := range totals {
				n.encode(fmul, total, total, scale)
			}
		},
	})
}

// window takes pixels in groups, which share the loads of weights and hide each
// other's latency.
func (n *neon) window(name, slot string, fold neonFold) {
	n.routine(name, "w *Window", slot, func() {
		n.useConstants()
		w := n.structure("w")
		in, out, pixels := w.field("Window_In+Grid_Data"), w.field("Window_Out"), w.field("Window_Pixels")
		inStep, outStep := w.field("Window_InStep"), w.field("Window_OutStep")
		for shift := 3; shift >= 0; shift-- {
			n.consume(pixels, 1<<shift, func() {
				channel := n.word("MOVD ZR, R%d")
				n.sweep(w.field("Window_Channels"), func(lanes int) {
					totals := []*register{fold.start(w, channel, lanes)}
					for len(totals) < 1<<shift {
						totals = append(totals, n.clone(totals[0]))
					}
					w.foldTaps(fold, totals, n.sum(in, channel), inStep, channel, lanes)
					fold.finish(w, totals)
					pixel := n.sum(out, channel)
					for _, total := range totals {
						n.store(pixel, total, lanes, outStep)
					}
					n.move(channel, lanes*float)
				})
				n.emit("ADD R%d<<%d, R%d", inStep, shift, in)
				n.emit("ADD R%d<<%d, R%d", outStep, shift, out)
			})
		}
	})
}

// foldTaps folds some channels of a group of pixels into their totals.
func (s structure) foldTaps(fold neonFold, totals []*register, row, pixelStep, channel *register, lanes int) {
	height, weightRow := s.field("Window_Height"), s.sum(s.field("Window_Weights+Grid_Data"), channel)
	tapStep, weightStep := s.field("Window_In+Grid_Col"), s.field("Window_Weights+Grid_Col")
	s.nonzero(height, func() {
		s.repeat(height, func() {
			tap, weights := s.copy(row), s.copy(weightRow)
			s.repeat(s.field("Window_Width"), func() {
				var weight *register
				if fold.weighted {
					weight = s.load(weights, lanes, weightStep)
				}
				pixel := s.copy(tap)
				for _, total := range totals {
					fold.tap(total, s.load(pixel, lanes, pixelStep), weight)
				}
				s.move(tap, tapStep)
			})
			s.move(row, s.field("Window_In+Grid_Row"))
			s.move(weightRow, s.field("Window_Weights+Grid_Row"))
		})
	})
}

func (n *neon) winograd() {
	near, far := n.shared("nearPoint"), n.shared("farPoint")
	input, output := n.formulas().transforms(near, far)
	var p structure
	var channel, point, pointStep *register
	routine := func(name string, body func()) {
		n.routine("winograd"+name, "p *Patch", "Winograd."+name, func() {
			n.useConstants()
			p, channel = n.structure("p"), n.word("MOVD ZR, R%d")
			pointStep = p.field("Patch_Points+Grid_Row")
			n.consume(p.field("Patch_Channels"), whole, func() {
				point = n.sum(p.field("Patch_Points+Grid_Data"), channel)
				body()
				n.move(channel, neonBytes)
			})
		})
	}
	entry := func(table string, i int) *register {
		return n.sum(p.field(fmt.Sprintf("Patch_%s+%d", table, i*pointer)), channel)
	}

	routine("Filter", func() {
		n.formulas().filterToPoints(near, far, func(y, x int) *register {
			return n.loadAt(entry("Pixels", 3*y+x), 0)
		}, func(v *register) { n.store(point, v, whole, pointStep) })
	})
	routine("Input", func() {
		n.bothAxes(input, func(y, x int) *register {
			return n.loadAt(entry("Pixels", x*inputSide+y), 0) // by columns, so as to write by rows
		}, func(_ int, row []*register) {
			for _, v := range row {
				n.store(point, v, whole, pointStep)
			}
		})
	})
	routine("Output", func() {
		n.bothAxes(output, func(int, int) *register {
			return n.load(point, whole, pointStep)
		}, func(x int, column []*register) {
			bias := n.loadAt(entry("Bias", 0), 0)
			for _, v := range column {
				n.encode(fadd, v, v, bias)
			}
			n.nonzero(p.field("Patch_Addends"), func() {
				for y, v := range column {
					n.encode(fadd, v, v, n.loadAt(entry("Addends", y*outputSide+x), 0))
				}
			})
			p.clamp("Patch_Clamp", column)
			for y, v := range column {
				n.storeAt(entry("Pixels", y*outputSide+x), 0, v)
			}
		})
	})
}

// bothAxes transforms a square that it reads row by row and writes column by column.
func (n *neon) bothAxes(f func([]*register) []*register, read func(y, x int) *register, write func(x int, column []*register)) {
	const side = inputSide
	n.frame = side * side * neonBytes
	half := n.word("MOVD $half-%d(SP), R%d", n.frame)
	line, width := make([]*register, side), 0
	for y := range side {
		for x := range line {
			line[x] = read(y, x)
		}
		row := f(line)
		for x, v := range row {
			n.storeAt(half, (y*side+x)*neonBytes, v)
		}
		width = len(row)
	}
	for x := range width {
		for y := range line {
			line[y] = n.loadAt(half, (y*side+x)*neonBytes)
		}
		write(x, f(line))
	}
}
