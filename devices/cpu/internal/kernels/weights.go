package kernels

import (
	"cmp"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// weights is the right side of a product, as the model has it: for each group, a
// matrix whose rows are the channels of each tap in turn. A MatMul has one tap.
type weights struct {
	// dtype is that of the pack. The model may have it wider.
	dtype                        abi.DType
	groups, taps, channels, cols int
	// starts has a row for each group. The rest are steps in bytes.
	starts                        matrix
	channelStep, colStep, tapStep int
}

func (w *weights) depth() int { return w.taps * w.channels }

// bindMatrix binds the right side of a MatMul.
func (w *weights) bindMatrix(b *abi.View) {
	k, size := len(b.Dims)-2, width(b.DType)
	w.dtype = b.DType
	w.starts.bindRows(origin(b), b.Dims[:k], b.Strides, size)
	w.groups, w.taps, w.channels, w.cols = elements(b.Dims[:k]), 1, b.Dims[k], b.Dims[k+1]
	w.channelStep, w.colStep = b.Strides[k]*size, b.Strides[k+1]*size
	if w.starts.Row == 0 && len(w.starts.outer) == 0 {
		w.groups = 1 // every batch has the same matrix
	}
}

// bindFilters binds the dense weights of a Conv.
func (w *weights) bindFilters(v *abi.View, groups int) {
	w.groups, w.taps, w.channels, w.cols = groups, elements(v.Dims[2:]), v.Dims[1], v.Dims[0]/groups
	w.dtype, w.tapStep = v.DType, width(v.DType)
	w.channelStep, w.colStep = w.taps*w.tapStep, w.depth()*w.tapStep
	w.starts.Grid, w.starts.outer = simd.Grid{Data: origin(v), Row: w.cols * w.colStep}, w.starts.outer[:0]
}

// tap returns the matrix of one tap of a group.
func (w *weights) tap(group, tap int) simd.Grid {
	start, _ := w.starts.at(group, 0)
	return simd.Grid{Data: unsafe.Add(start.Data, tap*w.tapStep), Row: w.channelStep, Col: w.colStep}
}

// panel copies a block of a group's matrix into rows of whole vectors.
func (w *weights) panel(tier *simd.Tier, into []float32, group int, b block) simd.Grid {
	dst := panelOf(tier, into, b.rows, b.cols)
	for row := 0; row < b.rows; {
		tap, channel := (b.row+row)/w.channels, (b.row+row)%w.channels
		rows := min(w.channels-channel, b.rows-row, maxDepth)
		tier.Copy(dst.From(row, 0), w.tap(group, tap).From(channel, b.col), rows, b.cols)
		row += rows
	}
	return dst
}

// panelOf lays out rows of whole vectors. It clears the spare lanes, where stale
// subnormal numbers would slow the arithmetic.
func panelOf(tier *simd.Tier, memory []float32, rows, cols int) simd.Grid {
	padded := roundUp(cols, tier.Lanes)
	memory = memory[:rows*padded]
	if padded > cols {
		clear(memory)
	}
	return simd.Dense(memory, padded)
}

// panels is packed weights: each group's columns in panels of a tile's width, the
// last of which may be narrower, and each panel's rows end to end.
type panels struct {
	data               []float32
	depth, cols, panel int // cols is a whole number of vectors
	// halves is set if each element of data is two 16-bit floats, and has their routines.
	halves *simd.Halves
}

func (e *Engine) panels(data []float32, depth, cols int) panels {
	return panels{data: data, depth: depth, cols: roundUp(cols, e.tier.Lanes), panel: e.tier.Panel}
}

// panelsOf lays out w's panels in the dtype that it is stored in.
func (e *Engine) panelsOf(data []float32, w *weights) panels {
	p := e.panels(data, w.depth(), w.cols)
	p.halves = e.tier.Halves(w.dtype)
	return p
}

// floats is how many elements of data n weights take.
func (p *panels) floats(n int) int {
	if p.halves != nil {
		return n / 2
	}
	return n
}

// step is the bytes from one whole panel to the next.
func (p *panels) step() int { return p.floats(p.panel*p.depth) * simd.Float }

// beyond is what to fetch while reading some rows once: as much again, but starting only
// far enough on to cover the memory's delay.
func (p *panels) beyond(group, col, first, count int) []float32 {
	const lead = 4 << 10 / simd.Float
	rows, _ := p.rows(group, col, first, count)
	return rows[min(lead, cap(rows)):min(lead+len(rows), cap(rows))]
}

// rows returns some rows of the panel that starts at a column, and their width.
func (p *panels) rows(group, col, first, count int) (rows []float32, width int) {
	width = min(p.panel, p.cols-col)
	return p.data[p.floats((group*p.cols+col)*p.depth+first*width):][:p.floats(count*width)], width
}

// packPanels asks for w in panels.
func (b *builder) packPanels(form string, operand abi.Operand, w *weights) *packs.Pack {
	across := ceilDiv(w.cols, b.tier.Panel)
	size := w.dtype.Size(w.groups*w.depth()*roundUp(w.cols, b.tier.Lanes)) / simd.Float
	pack := b.pack(form, operand, size, w.groups*across, func(data []float32, task int, _ *scratch) {
		group, col := task/across, task%across*b.tier.Panel
		all, cols := b.panelsOf(data, w), min(b.tier.Panel, w.cols-col)
		into, padded := all.rows(group, col, 0, w.depth())
		switch from := w.tap(group, 0).From(0, col); {
		case all.halves == nil:
			w.panel(b.tier, into, group, block{0, col, w.depth(), cols})
		case operand.DType == w.dtype:
			simd.Move[uint16](halfGrid(into, padded), from, w.depth(), cols)
		default:
			b.halfConversion(operand.DType, w.dtype)(halfGrid(into, padded), [3]simd.Grid{from}, w.depth(), cols)
		}
	})
	b.firstPanels = cmp.Or(b.firstPanels, pack)
	return pack
}

// halfGrid sees data as rows of cols 16-bit floats.
func halfGrid(data []float32, cols int) simd.Grid {
	return simd.Grid{Data: unsafe.Pointer(unsafe.SliceData(data)), Row: 2 * cols, Col: 2}
}

// address is where a slice starts, for prefetching.
func address(data []float32) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
