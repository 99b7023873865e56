package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// strips is a depthwise Conv of a common width and stride. A task lists the pixels that
// its block of the output reads, with zeros for the padding, so edges need no care.
type strips struct {
	*Engine
	convolution
	fused
	tiling
	routine func(s *simd.Strip, count int)
	filters []float32
}

// stripRoutine returns nil if the tier has none that suits a convolution.
func (e *Engine) stripRoutine(c *convolution) func(*simd.Strip, int) {
	if c.x.dilation != 1 || c.y.dilation != 1 || c.x.out < simd.StripWindows || c.channels > zerosSize ||
		c.y.kernel*c.x.reach(2*simd.StripWindows) > tableSize {
		return nil
	}
	return e.tier.Strips[[2]int{c.x.kernel, c.x.stride}]
}

func (w *strips) run(r *Runner) error {
	cost := roundUp(w.channels, r.tier.Lanes) * w.y.kernel * w.x.kernel
	area := max(r.grain(w.windows()*cost, 32<<10, 2<<20)/cost, simd.StripWindows)
	// The last block of a row also takes the windows that are too few for a strip.
	widest := (tableSize/w.y.kernel-w.x.kernel)/w.x.stride/simd.StripWindows - 1
	count := w.x.out / simd.StripWindows
	across := evenly(count, max(min(widest, area/simd.StripWindows), 1))
	cols := min(w.x.out, (across+1)*simd.StripWindows-1)
	tallest := (tableSize/w.x.reach(cols)-w.y.kernel)/w.y.stride + 1
	w.tiling = newTiling(w.y.out, count, evenly(w.y.out, min(tallest, max(area/cols, 1))), across)
	return r.team.For(w.images*w.count, w)
}

func (w *strips) Do(task int, worker *workers.Worker) {
	s, image, b := w.scratch(worker), task/w.count, w.block(task%w.count)
	last := b.col+b.cols == w.cols
	b.col, b.cols = b.col*simd.StripWindows, b.cols*simd.StripWindows
	if last {
		b.cols = w.x.out - b.col
	}
	table, a := w.listPixels(s, image, b), &s.strip
	a.Height, a.Channels, a.OutStep, a.Clamp = w.y.kernel, w.channels, w.out.Row, w.clamp
	if a.Weights, a.Bias = unsafe.Pointer(&w.filters[0]), w.bias.Data; a.Bias == nil {
		a.Bias = unsafe.Pointer(&s.zeros)
	}
	for row := range b.rows {
		first := (image*w.y.out+b.row+row)*w.x.out + b.col
		convolve := func(col, count int) {
			a.Pixels, a.Out = table.From(row*w.y.stride, col*w.x.stride), w.out.From(first+col, 0).Data
			w.routine(a, count)
		}
		convolve(0, b.cols/simd.StripWindows)
		if b.cols%simd.StripWindows != 0 {
			convolve(b.cols-simd.StripWindows, 1) // which does some windows again
		}
		w.epilogue.finish(s, w.out, block{first, 0, b.cols, w.channels})
	}
}

// listPixels fills the scratch's table with the pixels under a block of windows.
func (w *strips) listPixels(s *scratch, image int, b block) simd.Grid {
	top, left, breadth := w.y.at(b.row, 0), w.x.at(b.col, 0), w.x.reach(b.cols)
	from, to := max(left, 0), min(left+breadth, w.x.in)
	padding := unsafe.Pointer(&s.zeros)
	for i := range w.y.reach(b.rows) {
		entries := s.table[i*breadth:][:breadth]
		if !w.y.inside(top+i) || from >= to {
			fill(entries, padding)
			continue
		}
		fill(entries[:from-left], padding)
		pointAt(entries[from-left:to-left], simd.Grid{Data: w.pixel(image, top+i, from), Row: w.channels * simd.Float})
		fill(entries[to-left:], padding)
	}
	return simd.Grid{Data: unsafe.Pointer(&s.table), Row: breadth * simd.Pointer, Col: simd.Pointer}
}
