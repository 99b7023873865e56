package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func (b *builder) integerConv(node *abi.Node, steps []step) kernel {
	conv := abi.Conv(node.Primitive.(abi.IntegerConv))
	if !isFlat(conv.Strides) || conv.Groups < 1 {
		return nil
	}
	var pack *packs.Pack
	routines := b.integersFor(node.Inputs[1])
	if view, ok := b.constant(node.Inputs[1]); ok && areFilters(conv, &view) {
		w := new(byteWeights)
		w.use(routines, view.DType)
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
		p.right.use(routines, filters.DType)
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
	for done := 0; done < len(zeros); {
		// One row of the output at a time.
		line, across := (row+done)/w.x.out, (row+done)%w.x.out
		count := min(w.x.out-across, len(zeros)-done)
		for tap := range w.y.kernel {
			var source []uint8
			if y := w.y.at(line%w.y.out, tap); w.y.inside(y) {
				source = pixels[(line/w.y.out*w.y.in+y)*w.x.in*w.channels+first:]
			}
			w.copyLine(spare.From(done, tap*w.x.kernel*w.groupChannels), source, across, count)
		}
		done += count
	}
	return spare
}

// copyLine copies one row of each of count windows from a line of the image, which is
// nil if it is padding.
func (w *byteWindows) copyLine(dst simd.Grid, line []uint8, window, count int) {
	n, size := w.groupChannels, w.x.kernel*w.groupChannels
	sideBySide := line != nil && n == w.channels && w.x.dilation == 1
	for i := range count {
		into, x := unsafe.Slice(simd.At[uint8](dst, i, 0), size), w.x.at(window+i, 0)
		if sideBySide && x >= 0 && x+w.x.kernel <= w.x.in {
			copyShort(into, line[x*n:][:size])
			continue
		}
		for ; len(into) > 0; into, x = into[n:], x+w.x.dilation {
			if line != nil && w.x.inside(x) {
				copy(into[:n], line[x*w.channels:])
			} else {
				w.pad(into[:n])
			}
		}
	}
}

// copyShort is copy, without a call for the few bytes of an image's colours.
func copyShort(dst, x []uint8) {
	switch n := len(x); {
	case n >= 8 && n <= 16:
		*(*[8]uint8)(dst), *(*[8]uint8)(dst[n-8:]) = [8]uint8(x), [8]uint8(x[n-8:])
	case n >= 16 && n <= 32:
		*(*[16]uint8)(dst), *(*[16]uint8)(dst[n-16:]) = [16]uint8(x), [16]uint8(x[n-16:])
	default:
		copy(dst, x)
	}
}

func (w *byteWindows) pad(into []uint8) {
	into[0] = w.zero
	for done := 1; done < len(into); done *= 2 {
		copy(into[done:], into[:done])
	}
}
