package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// convolution is a Conv whose operands have been checked.
type convolution struct {
	geometry
	filters  *abi.View
	out      simd.Grid
	epilogue *epilogue
}

func (b *builder) conv(p abi.Conv, node *abi.Node, steps []step) kernel {
	if len(p.Strides) < 1 || len(p.Strides) > 3 || p.Groups < 1 {
		return nil
	}
	run := b.convMethod(p, node.Inputs[1])
	return func(r *Runner, call *abi.Call) error {
		c := convolution{filters: &call.Inputs[1]}
		dims, out := c.filters.Dims, &call.Outputs[0]
		if !areFilters(p, c.filters) || !c.bind(call, dims[2:], p.Strides, p.Dilations) ||
			c.channels != dims[1]*p.Groups || out.Dims[len(dims)-1] != dims[0] {
			return errUnsuited
		}
		if c.out, c.epilogue = dense(out, dims[0]), r.bindEpilogue(steps, call, len(dims)-1); c.epilogue == nil {
			return errUnsuited
		}
		return run(r, c)
	}
}

func areFilters(p abi.Conv, v *abi.View) bool {
	return len(v.Dims) == len(p.Strides)+2 && v.Dims[0]%p.Groups == 0 && v.IsDense()
}

func isDepthwise(p abi.Conv, filters []int) bool {
	return isFlat(p.Strides) && p.Groups > 1 && filters[0] == p.Groups && filters[1] == 1
}

// convMethod chooses how to convolve, and packs the weights for that if it can.
func (b *builder) convMethod(p abi.Conv, filters abi.Operand) func(*Runner, convolution) error {
	view, ok := b.constant(filters)
	if !ok || !areFilters(p, &view) {
		return func(r *Runner, c convolution) error {
			if isDepthwise(p, c.filters.Dims) && c.filters.Len() <= rightSize {
				return r.runDepthwise(c, nil)
			}
			return r.runDirect(c, p.Groups, nil)
		}
	}
	if isDepthwise(p, view.Dims) {
		pack := b.pack("depthwise", filters, view.Len(), 1, func(data []float32, _ int, _ *scratch) {
			byTaps(b.tier, data, &view)
		})
		return func(r *Runner, c convolution) error { return r.runDepthwise(c, pack.Data) }
	}
	w := new(weights)
	w.bindFilters(&view, p.Groups)
	if b.suitsWinograd(p, view.Dims) {
		pack, gains := b.packGroups(filters, w, 1), b.packGains(filters, w)
		return func(r *Runner, c convolution) error {
			if !c.fillsPatches() {
				return r.runDirect(c, 1, pack)
			}
			return r.runWinograd(c, pack.Data, gains.Data)
		}
	}
	joined := w.joinable(b.tier.Lanes)
	pack := b.packGroups(filters, w, joined)
	if joined > 1 {
		b.keep(filters) // for images that are not finite
		return func(r *Runner, c convolution) error { return r.runJoined(c, p.Groups, joined, pack) }
	}
	return func(r *Runner, c convolution) error { return r.runDirect(c, p.Groups, pack) }
}

// fewChannels is too short a run to be worth a pointer.
const fewChannels = 16

// runDirect convolves as a product whose left side has a row for each window.
func (r *Runner) runDirect(c convolution, groups int, pack *packs.Pack) error {
	p, left := &r.product, &r.windowRows
	p.right.bindFilters(c.filters, groups)
	p.right.channels = c.channels / groups // more than the filters have, if the pack has joined groups
	*left = windowRows{geometry: c.geometry, groupChannels: p.right.channels, span: 1}
	if groups == 1 && c.channels < fewChannels && c.x.dilation == 1 && c.x.kernel*c.channels <= r.sliceDepth(pack != nil) {
		left.span = c.x.kernel
	}
	if c.z.isIdentity() && c.y.isIdentity() && c.x.isIdentity() { // all the pixels make one line
		left.x.in, left.x.out = c.windows(), c.windows()
	}
	p.left, p.taps, p.length = left, p.right.taps/left.span, p.right.channels*left.span
	p.out, p.groupRows, p.groupCols, p.epilogue = c.out, 0, p.right.cols, c.epilogue
	p.sparse = looksSparse(c.image, c.channels)
	return p.run(r, c.windows(), pack)
}

// windowRows is the left side of a Conv.
type windowRows struct {
	geometry
	groupChannels int
	// span is the pixels in a tap: 1, or a whole row of the window.
	span int
}

func (w *windowRows) point(s *scratch, group, row, rows int, d slice) {
	offset := (group*w.groupChannels + d.offset) * simd.Float
	across, spare := w.x.kernel/w.span, s.left[:]
	padding, step := unsafe.Pointer(&s.zeros), w.channels*simd.Float
	for done := 0; done < rows; {
		// One row of the output at a time.
		line, first := (row+done)/w.x.out, (row+done)%w.x.out
		plane, window := line/w.y.out, line%w.y.out
		image, layer := plane/w.z.out, plane%w.z.out
		count := min(w.x.out-first, rows-done)
		deep, down, right := d.tap/across/w.y.kernel, d.tap/across%w.y.kernel, d.tap%across
		for tap := range d.taps {
			entries := s.table[tap*rows+done:][:count]
			z, y, x := w.z.at(layer, deep), w.y.at(window, down), w.x.at(first, right)
			right++
			if right == across {
				if down, right = down+1, 0; down == w.y.kernel {
					deep, down = deep+1, 0
				}
			}
			if !w.y.inside(y) || !w.z.inside(z) {
				fill(entries, padding)
				continue
			}
			start, stride, last := unsafe.Add(w.pixel(image*w.z.in+z, y, 0), offset), w.x.stride, w.x.in-w.span
			for len(entries) > 0 {
				run := 1
				switch {
				case x >= 0 && x <= last:
					run = min(len(entries), (last-x)/stride+1)
					pointAt(entries[:run], simd.Grid{Data: unsafe.Add(start, x*step), Row: stride * step})
				case x <= -w.span || x >= w.x.in:
					entries[0] = padding
				default:
					entries[0] = w.padded(spare[:d.length], start, x)
					spare = spare[d.length:]
				}
				entries, x = entries[run:], x+run*stride
			}
		}
		done += count
	}
}

// padded copies a tap that lies partly outside a row of the image.
func (w *windowRows) padded(into []float32, row unsafe.Pointer, x int) unsafe.Pointer {
	clear(into)
	pixels := unsafe.Slice((*float32)(row), w.x.in*w.channels)
	copy(into[max(-x, 0)*w.channels:], pixels[max(x, 0)*w.channels:])
	return unsafe.Pointer(&into[0])
}
