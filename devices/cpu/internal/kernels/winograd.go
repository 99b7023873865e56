package kernels

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// winogradFor returns the transform that suits a convolution, if any does.
//
// The weights are packed before the image's size is known, but layers with many
// channels have small images, which use each weight a few times only. There the time
// goes in reading the weights, which F(4×4) makes 4 times larger and F(2×2) 1.8 times.
func (e *Engine) winogradFor(p abi.Conv, dims []int) *simd.Winograd {
	filters, channels, ones := dims[0], dims[1], []int{1, 1}
	switch {
	case p.Groups != 1 || !slices.Equal(dims[2:], []int{3, 3}) || !slices.Equal(p.Strides, ones) || !slices.Equal(p.Dilations, ones),
		filters%e.tier.Lanes != 0 || channels%e.tier.Lanes != 0,
		min(filters, channels) < 16 || max(filters, channels) > maxDepth:
		return nil
	case filters*channels <= 256*256:
		return &e.tier.Winograd4
	case filters*channels <= 512*512:
		return &e.tier.Winograd2
	}
	return nil
}

func points(method *simd.Winograd) int { return (method.Size + 2) * (method.Size + 2) }

// packWinograd asks for transformed filters, as panels with a tap for each point.
func (b *builder) packWinograd(method *simd.Winograd, operand abi.Operand, w *weights) *packs.Pack {
	const taps, chunk = 9, 32 // a task takes a chunk of channels
	tier, depth := b.tier, points(method)*w.channels
	tiles := newTiling(w.cols, w.channels, tier.Panel, chunk)
	form := fmt.Sprint("winograd ", method.Size)
	return b.pack(form, operand, depth*w.cols, tiles.count, func(data []float32, task int, s *scratch) {
		t := tiles.block(task)
		col, cols, channel, channels := t.row, t.rows, t.col, t.cols
		// A filter's channels and taps are contiguous, so one transpose gathers them.
		plain := simd.Dense(s.right[:], cols)
		source := simd.Grid{Data: w.tap(0, 0).From(channel, col).Data, Row: simd.Float, Col: w.colStep}
		tier.Copy(plain, source, channels*taps, cols)

		all := b.panels(data, depth, w.cols)
		pointAt(s.table[:points(method)], simd.Dense(method.Filter, taps))
		for c := range channels {
			into, _ := all.rows(0, col, channel+c, 1)
			s.aim(1, taps, points(method))
			s.tile.B, s.tile.C, s.tile.Cols = plain.From(c*taps, 0), simd.Dense(into, w.channels*cols), cols
			tier.Multiply(&s.tile, points(method), 0)
		}
	})
}

// winograd convolves square patches of the output. Its tiling has a row for each
// patch and a column for each filter.
type winograd struct {
	*Engine
	convolution
	fused
	tiling
	method     *simd.Winograd
	packed     panels
	high, wide int // patches in an image

	// These are for patches with outliers.
	plain    *weights
	gains    []float32
	multiply simd.Binary
}

// A task has at most winogradRows patches, and winogradCols filters.
const winogradRows, winogradCols = 128, 64

func (r *Runner) runWinograd(c convolution, method *simd.Winograd, plain *weights, packed, gains []float32) error {
	w, filters := &r.winograd, c.filters.Dims[0]
	*w = winograd{
		Engine: r.Engine, convolution: c, fused: c.epilogue.fuse(true), method: method,
		packed: r.panels(packed, points(method)*c.channels, filters),
		high:   ceilDiv(c.y.out, method.Size), wide: ceilDiv(c.x.out, method.Size),
		plain: plain, gains: gains, multiply: r.tier.Binary[abi.Mul],
	}
	patches := c.images * w.high * w.wide
	// Every block of patches reads all the weights, so blocks are as large as fit.
	room := min((leftSize/points(method)-skew)/c.channels, (rightSize/points(method)-skew)/winogradCols, winogradRows)
	rows := min(room, max(r.l2/2/simd.Float/points(method)/(c.channels+winogradCols), 5*simd.TileRows))
	if r.threads > 1 {
		blocks := max(ceilDiv(patches, rows), ceilDiv(r.threads*tasksPerThread/2, ceilDiv(filters, winogradCols)))
		rows = min(rows, max(ceilDiv(patches, blocks), simd.TileRows))
	}
	w.tiling = newTiling(patches, filters, evenly(patches, rows), winogradCols)
	return r.team.For(w.count, w)
}

// skew keeps the points of a patch in different cache sets.
const skew = 16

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
	weightsOf := func(point, col int) ([]float32, int) { return w.packed.rows(0, col, point*w.channels, w.channels) }
	for point := range points(w.method) {
		pointAt(s.table[:b.rows], simd.Dense(s.left[point*inputs:], w.channels))
		for col := 0; col < b.cols; col += panel {
			rows, cols := weightsOf(point, b.col+col)
			var ahead []float32
			if point+1 < points(w.method) {
				ahead, _ = weightsOf(point+1, b.col+col)
			} else {
				ahead, _ = weightsOf(0, w.block((task+1)%w.count).col)
			}
			s.aim(1, w.channels, b.rows)
			t := &s.tile
			t.B, t.C, t.Cols = simd.Dense(rows, cols), simd.Dense(s.right[point*products+col:], b.cols), cols
			t.Ahead = address(ahead)
			w.tier.Multiply(t, b.rows, len(ahead)*simd.Float)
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

// corner returns the first output pixel of a patch.
func (w *winograd) corner(patch int) (image, y, x int) {
	line := patch / w.wide
	return line / w.high, line % w.high * w.method.Size, patch % w.wide * w.method.Size
}

func (w *winograd) transformInput(s *scratch, patch int) {
	image, top, left := w.corner(patch)
	side := w.method.Size + 2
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
	w.method.Input(&s.patch)
}

func (w *winograd) transformOutput(s *scratch, patch, col, cols int) {
	image, top, left := w.corner(patch)
	p, size := &s.patch, w.method.Size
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
	w.method.Output(p)
	for i := range height {
		w.epilogue.finish(s, w.out, block{first + i*w.x.out, col, breadth, cols})
	}
}
