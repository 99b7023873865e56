package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// suitsWinograd reports whether the transforms can take a convolution's filters.
func (e *Engine) suitsWinograd(p abi.Conv, dims []int) bool {
	filters, channels, ones := dims[0], dims[1], []int{1, 1}
	return p.Groups == 1 && slices.Equal(dims[2:], []int{3, 3}) && slices.Equal(p.Strides, ones) && slices.Equal(p.Dilations, ones) &&
		filters%e.tier.Lanes == 0 && channels%e.tier.Lanes == 0 && min(filters, channels) >= 16 && channels <= maxDepth
}

// fillsPatches reports whether an image is large enough for Winograd to be the quicker way. It
// ignores the batch, so that an image has the same bits in any.
func (c *convolution) fillsPatches() bool {
	const filterCost = 9 // transforming the filters, in patches
	patches := ceilDiv(c.y.out, simd.PatchOutputs) * ceilDiv(c.x.out, simd.PatchOutputs)
	return simd.PatchPoints*(patches+filterCost) < taps*c.y.out*c.x.out
}

// winograd convolves square patches of the output. Its tiling has a row for each patch and a
// column for each filter.
//
// Transformed filters are four times as large, so none are kept: a task makes them a slice at a time.
type winograd struct {
	*Engine
	convolution
	fused
	tiling
	packed     panels // as a direct convolution has them
	high, wide int    // patches in an image
	depth      int    // the channels in a slice

	// These are for patches with outliers.
	gains    []float32
	multiply simd.Binary
}

const (
	taps = 9
	// A task has at most winogradRows patches, and winogradCols filters.
	winogradRows, winogradCols = 56, 64
	// winogradSlice bounds the weights of one tap in a slice, whose points should fill about half of L2.
	winogradSlice = 4 << 10
	// skew keeps the points of a patch in different cache sets.
	skew = 16
)

func (r *Runner) runWinograd(c convolution, packed, gains []float32) error {
	w, filters := &r.winograd, c.filters.Dims[0]
	*w = winograd{
		Engine: r.Engine, convolution: c, fused: c.epilogue.fuse(true),
		packed: r.panels(packed, taps*c.channels, filters),
		high:   ceilDiv(c.y.out, simd.PatchOutputs), wide: ceilDiv(c.x.out, simd.PatchOutputs),
		depth: evenly(c.channels, min(r.l2/256, winogradSlice)/r.tier.Panel),
		gains: gains, multiply: r.tier.Binary[abi.Mul],
	}
	// Every block of patches transforms all the filters, so blocks are as large as fit.
	patches := c.images * w.high * w.wide
	rows := min(((leftSize-w.sliceSize())/simd.PatchPoints-skew)/c.channels, winogradRows)
	if r.threads > 1 {
		blocks := max(ceilDiv(patches, rows), ceilDiv(2*r.threads, ceilDiv(filters, winogradCols)))
		rows = min(rows, max(ceilDiv(patches, blocks), simd.TileRows))
	}
	w.tiling = newTiling(patches, filters, evenly(patches, rows), winogradCols)
	return r.team.For(w.count, w)
}

// sliceSize is what a transformed slice takes of the end of a worker's left buffer. The inputs have the rest.
func (w *winograd) sliceSize() int { return simd.PatchPoints * (w.depth*w.tier.Panel + skew) }

func (w *winograd) Do(task int, worker *workers.Worker) {
	s, b, panel := w.scratch(worker), w.block(task), w.tier.Panel
	// Each point has a matrix of inputs and one of products, with a row for each patch.
	inputs, products := b.rows*w.channels+skew, b.rows*b.cols+skew
	if worker.Previous < 0 || w.block(worker.Previous).row != b.row {
		w.findOutliers(s, b)
		for i := range b.rows {
			s.patch.Points = simd.Dense(s.left[i*w.channels:], inputs)
			w.transformInput(s, b.row+i)
		}
	}
	for channel := 0; channel < w.channels; channel += w.depth {
		for point := range simd.PatchPoints {
			pointAt(s.table[point*b.rows:][:b.rows], simd.Dense(s.left[point*inputs+channel:], w.channels))
		}
		for col := 0; col < b.cols; col += panel {
			w.multiplySlice(s, b, col, channel, simd.Dense(s.right[col:], products))
		}
	}
	for i := range b.rows {
		if !s.direct[i] {
			s.patch.Points = simd.Dense(s.right[i*b.cols:], products)
			w.transformOutput(s, b.row+i, b.col, b.cols)
		}
	}
	w.convolveDirectly(s, b)
}

// slice returns a panel's weights from a channel on, with a row for each tap, and the panel's width.
func (w *winograd) slice(col, channel int) (weights simd.Grid, cols int) {
	first, cols := w.packed.rows(0, col, channel, 1)
	return simd.Dense(first, w.channels*cols), cols
}

// sliceAfter returns the weights that a task goes on to, or that the next task starts with.
func (w *winograd) sliceAfter(b block, col, channel int) simd.Grid {
	switch {
	case col+w.tier.Panel < b.cols:
		col += w.tier.Panel
	case channel+w.depth < w.channels:
		col, channel = 0, channel+w.depth
	default:
		col, channel = b.cols, 0
	}
	weights, _ := w.slice((b.col+col)%w.cols, channel)
	return weights
}

// multiplySlice transforms a slice of a panel, and adds its products with the rows in the table to those of each point.
func (w *winograd) multiplySlice(s *scratch, b block, col, channel int, products simd.Grid) {
	weights, cols := w.slice(b.col+col, channel)
	depth := min(w.depth, w.channels-channel)
	points := simd.Dense(s.left[leftSize-w.sliceSize():], depth*cols+skew)
	pointAt(s.patch.Pixels[:taps], weights)
	s.patch.Points, s.patch.Channels = points, depth*cols
	w.tier.Winograd.Filter(&s.patch)

	// Meanwhile the points fetch the next slice, four of them to a tap.
	const sharers = simd.PatchPoints / taps
	t, next, share := &s.tile, w.sliceAfter(b, col, channel), depth*cols/sharers
	s.aim(1, depth, b.rows)
	t.B.Row, t.B.Col, t.C.Row, t.C.Col, t.Cols = cols*simd.Float, simd.Float, b.cols*simd.Float, simd.Float, cols
	for point := range simd.PatchPoints {
		t.A.Data, t.B.Data, t.C.Data = unsafe.Pointer(&s.table[point*b.rows]), points.From(point, 0).Data, products.From(point, 0).Data
		if channel > 0 {
			t.Start = t.C
		}
		t.Ahead = uintptr(next.From(point/sharers, point%sharers*share).Data)
		w.tier.Multiply(t, b.rows, share*simd.Float)
	}
}

// corner returns the first output pixel of a patch.
func (w *winograd) corner(patch int) (image, y, x int) {
	line := patch / w.wide
	return line / w.high, line % w.high * simd.PatchOutputs, patch % w.wide * simd.PatchOutputs
}

func (w *winograd) transformInput(s *scratch, patch int) {
	image, top, left := w.corner(patch)
	const side = simd.PatchInputs
	for i := range side {
		y := w.y.at(top, i)
		for j := range side {
			pixel := unsafe.Pointer(&s.zeros)
			if x := left + j - w.x.before; w.y.inside(y) && w.x.inside(x) {
				pixel = w.pixel(image, y, x)
			}
			s.patch.Pixels[i*side+j] = pixel
		}
	}
	s.patch.Channels = w.channels
	w.tier.Winograd.Input(&s.patch)
}

func (w *winograd) transformOutput(s *scratch, patch, col, cols int) {
	image, top, left := w.corner(patch)
	p, size := &s.patch, simd.PatchOutputs
	height, breadth := min(size, w.y.out-top), min(size, w.x.out-left)
	first := (image*w.y.out+top)*w.x.out + left
	if height < size || breadth < size {
		fill(p.Pixels[:size*size], unsafe.Pointer(&s.discard))
		fill(p.Addends[:size*size], unsafe.Pointer(&s.zeros))
	}
	p.Channels, p.Clamp, p.Bias, p.Addends[0] = cols, w.clamp, unsafe.Pointer(&s.zeros), nil
	if w.bias.Data != nil {
		p.Bias = w.bias.From(0, col).Data
	}
	for i := range height {
		pointAt(p.Pixels[i*size:][:breadth], w.out.From(first+i*w.x.out, col))
		if w.addend.Data != nil {
			pointAt(p.Addends[i*size:][:breadth], w.addend.From(first+i*w.x.out, col))
		}
	}
	w.tier.Winograd.Output(p)
	for i := range height {
		w.epilogue.finish(s, w.out, block{first + i*w.x.out, col, breadth, cols})
	}
}
