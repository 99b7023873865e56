package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func (b *builder) integerMatMul(node *abi.Node, steps []step) kernel {
	var pack *packs.Pack
	if view, ok := b.constant(node.Inputs[1]); ok && len(view.Dims) >= 2 {
		w := new(byteWeights)
		w.use(b.tier, view.DType)
		w.bindMatrix(&view)
		pack = b.packBytes(node.Inputs[1], w)
	}
	return func(r *Runner, call *abi.Call) error {
		a, b, out := &call.Inputs[0], &call.Inputs[1], &call.Outputs[0]
		p, left, split := &r.integerProduct, &r.byteRows, len(a.Dims)-1
		if !multiplies(a.Dims, b.Dims, out.Dims) || !out.IsDense() ||
			!isFolded(call.Inputs[2].Dims, a.Dims, split) || !isFolded(call.Inputs[3].Dims, b.Dims, len(b.Dims)-2) {
			return errUnsuited
		}
		p.right.use(r.tier, b.DType)
		p.right.bindMatrix(b)
		p.zeros.bind(&call.Inputs[3], len(b.Dims)-1)
		// Batches that share a matrix are one group, which has one row of zero points.
		zerosDiffer := p.zeros.Row != 0 || len(p.zeros.outer) > 0
		if p.epilogue = r.bindEpilogue(steps, call, split); p.epilogue == nil || p.right.groups == 1 && zerosDiffer {
			return errUnsuited
		}
		left.codes.bind(a, split)
		left.zeros.bind(&call.Inputs[2], split)
		left.depth, left.groupRows = a.Dims[split], elements(a.Dims[:split])/p.right.groups
		p.left, p.out, p.groupRows, p.groupCols = left, dense(out, p.right.cols), left.groupRows, 0
		return p.run(r, call, left.groupRows, pack)
	}
}

// isFolded reports whether folded is dims with 1 in place of an axis.
func isFolded(folded, dims []int, axis int) bool {
	return len(folded) == len(dims) && folded[axis] == 1 &&
		slices.Equal(folded[:axis], dims[:axis]) && slices.Equal(folded[axis+1:], dims[axis+1:])
}

// byteRows is the left side of an IntegerMatMul.
type byteRows struct {
	codes, zeros     matrix
	depth, groupRows int
}

func (m *byteRows) rows(spare simd.Grid, zeros []int32, group, row int) simd.Grid {
	row += group * m.groupRows
	for r := range zeros {
		zero, _ := m.zeros.at(row+r, 0)
		zeros[r] = int32(*(*uint8)(zero.Data))
	}
	for done := 0; done < len(zeros); {
		g, run := m.codes.at(row+done, 0)
		if run = min(run, len(zeros)-done); run == len(zeros) && g.Col == 1 && m.depth == spare.Row {
			return g
		}
		simd.Move[uint8](spare.From(done, 0), g, run, m.depth)
		done += run
	}
	return spare
}

func (b *builder) integerConv(node *abi.Node, steps []step) kernel {
	conv := abi.Conv(node.Primitive.(abi.IntegerConv))
	if !hasTunedAxes(conv.Strides) || conv.Groups < 1 {
		return nil
	}
	var pack *packs.Pack
	if view, ok := b.constant(node.Inputs[1]); ok && areFilters(conv, &view) {
		w := new(byteWeights)
		w.use(b.tier, view.DType)
		w.bindFilters(&view, conv.Groups)
		pack = b.packBytes(node.Inputs[1], w)
	}
	return func(r *Runner, call *abi.Call) error {
		p, left := &r.integerProduct, &r.byteWindows
		filters, zeros, out := &call.Inputs[1], &call.Inputs[3], &call.Outputs[0]
		dims := filters.Dims
		if !areFilters(conv, filters) || !left.bind(call, dims[2:], conv.Strides, conv.Dilations) ||
			left.channels != dims[1]*conv.Groups || out.Dims[len(dims)-1] != dims[0] ||
			call.Inputs[2].Len() != 1 || !hasDims(dims[:1], *zeros) {
			return errUnsuited
		}
		if p.epilogue = r.bindEpilogue(steps, call, len(dims)-1); p.epilogue == nil {
			return errUnsuited
		}
		p.right.use(r.tier, filters.DType)
		p.right.bindFilters(filters, conv.Groups)
		p.zeros.bind(zeros, 0)
		p.zeros.Row = p.right.cols * p.zeros.Col
		left.groupChannels, left.zero = dims[1], *(*uint8)(origin(&call.Inputs[2]))
		p.left, p.out, p.groupRows, p.groupCols = left, dense(out, dims[0]), 0, p.right.cols
		return p.run(r, call, left.windows(), pack)
	}
}

// byteWindows is the left side of an IntegerConv, which has a row for each window.
type byteWindows struct {
	geometry
	groupChannels int
	zero          uint8
}

func (w *byteWindows) rows(spare simd.Grid, zeros []int32, group, row int) simd.Grid {
	fill(zeros, int32(w.zero))
	first := group * w.groupChannels
	if w.y.isIdentity() && w.x.isIdentity() && w.groupChannels == spare.Row {
		return simd.Grid{Data: unsafe.Add(w.image, row*w.channels+first), Row: w.channels, Col: 1}
	}
	pixels := unsafe.Slice((*uint8)(w.image), w.images*w.y.in*w.x.in*w.channels)
	lineBytes, acrossBytes := w.x.in*w.channels, w.x.kernel*w.groupChannels
	line, across := row/w.x.out, row%w.x.out
	for r := range zeros {
		into, image, down := unsafe.Slice(simd.At[uint8](spare, r, 0), spare.Row), line/w.y.out, line%w.y.out
		for tap := range w.y.kernel {
			if y := w.y.at(down, tap); w.y.inside(y) {
				w.copyTaps(into[tap*acrossBytes:][:acrossBytes], pixels[(image*w.y.in+y)*lineBytes+first:], across)
			} else {
				w.pad(into[tap*acrossBytes:][:acrossBytes])
			}
		}
		if across++; across == w.x.out {
			line, across = line+1, 0
		}
	}
	return spare
}

// copyTaps copies one row of a window from a line of the image.
func (w *byteWindows) copyTaps(into, line []uint8, window int) {
	x, n := w.x.at(window, 0), w.groupChannels
	if n == w.channels && w.x.dilation == 1 && x >= 0 && x+w.x.kernel <= w.x.in {
		copy(into, line[x*n:])
		return
	}
	for ; len(into) > 0; into, x = into[n:], x+w.x.dilation {
		if w.x.inside(x) {
			copy(into[:n], line[x*w.channels:])
		} else {
			w.pad(into[:n])
		}
	}
}

func (w *byteWindows) pad(into []uint8) {
	into[0] = w.zero
	for done := 1; done < len(into); done *= 2 {
		copy(into[done:], into[:done])
	}
}
