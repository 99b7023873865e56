package kernels

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// windows is a depthwise Conv or a Pool, which keep channels apart. Its tiling cuts
// up one output image.
type windows struct {
	*Engine
	convolution // a Pool has no filters and no epilogue
	fused
	tiling
	routine      func(*simd.Window)
	packed       []float32
	countPadding bool
}

// byTaps copies depthwise filters so that each tap's channels lie side by side.
func byTaps(tier *simd.Tier, into []float32, filters *abi.View) {
	channels, taps := filters.Dims[0], elements(filters.Dims[2:])
	tier.Copy(simd.Dense(into, channels), dense(filters, taps).T(), taps, channels)
}

func (r *Runner) runDepthwise(c convolution, packed []float32) error {
	if routine := r.stripRoutine(&c); routine != nil && packed != nil {
		r.strips = strips{Engine: r.Engine, convolution: c, fused: c.epilogue.fuse(false), routine: routine, filters: packed}
		return r.strips.run(r)
	}
	r.windows = windows{convolution: c, fused: c.epilogue.fuse(false), routine: r.tier.Depthwise, packed: packed}
	return r.windows.run(r)
}

func (b *builder) pooling(p abi.Pool) kernel {
	routine := map[abi.Func]func(*simd.Window){abi.Max: b.tier.WindowMax, abi.Mean: b.tier.WindowSum}[p.Func]
	if routine == nil || !isFlat(p.Strides) {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		w, out := &r.windows, &call.Outputs[0]
		*w = windows{routine: routine, countPadding: p.CountPadding}
		if !w.bind(call, p.Kernel, p.Strides, p.Dilations) || out.Len() != w.windows()*w.channels {
			return errUnsuited
		}
		w.out = dense(out, w.channels)
		return w.run(r)
	}
}

func (w *windows) run(r *Runner) error {
	cost := roundUp(w.channels, r.tier.Lanes) * w.y.kernel * w.x.kernel
	area := r.grain(w.windows()*cost, 32<<10, 1<<20) / cost
	w.Engine, w.tiling = r.Engine, tilingOfArea(w.y.out, w.x.out, max(area, 1))
	return r.team.For(w.images*w.count, w)
}

// stretch is some windows along an axis that all have the same taps in the image.
type stretch struct {
	window, windows int
	tap, taps       int
	counted         int // the taps that a mean counts
}

// stretch returns the longest that starts at a window and stops before end.
func (w *windows) stretch(s *slide, window, end int) stretch {
	first, last := s.tapsBefore(window, 0), s.tapsBefore(window, s.in)
	result := stretch{window, 1, first, last - first, last - first}
	if result.taps == s.kernel {
		result.windows = min(end-window, 1+(s.in-1-s.at(window, s.kernel-1))/s.stride)
	} else if w.countPadding {
		result.counted = s.tapsBefore(window, s.in+s.after)
	}
	return result
}

func (w *windows) Do(task int, worker *workers.Worker) {
	s, image, b := w.scratch(worker), task/w.count, w.block(task%w.count)
	filters := w.packed
	if w.filters != nil && filters == nil {
		filters = s.right[:]
		if worker.Previous < 0 {
			byTaps(w.tier, filters, w.filters)
		}
	}
	for row := b.row; row < b.row+b.rows; {
		ys := w.stretch(&w.y, row, b.row+b.rows)
		for col := b.col; col < b.col+b.cols; {
			xs := w.stretch(&w.x, col, b.col+b.cols)
			w.rectangle(&s.window, filters, image, ys, xs)
			col += xs.windows
		}
		row += ys.windows
	}
	if w.epilogue != nil {
		for row := b.row; row < b.row+b.rows; row++ {
			w.epilogue.finish(s, w.out, block{(image*w.y.out+row)*w.x.out + b.col, 0, b.cols, w.channels})
		}
	}
}

// rectangle folds windows of one shape, in lines along its longer side.
func (w *windows) rectangle(a *simd.Window, filters []float32, image int, ys, xs stretch) {
	pixel := w.channels * simd.Float
	in := simd.Grid{Data: w.image}
	a.Height, a.Width = 0, xs.taps
	if ys.taps > 0 && xs.taps > 0 {
		in.Data = w.pixel(image, w.y.at(ys.window, ys.tap), w.x.at(xs.window, xs.tap))
		in.Row, in.Col, a.Height = w.y.stride*w.x.in*pixel, w.x.stride*pixel, ys.taps
		if filters != nil {
			a.Weights = simd.Dense(filters[(ys.tap*w.x.kernel+xs.tap)*w.channels:], w.x.kernel*w.channels)
			a.Weights.Col = pixel
		}
	}
	out := w.out.From((image*w.y.out+ys.window)*w.x.out+xs.window, 0)
	out.Row, out.Col = w.x.out*pixel, pixel
	lines, length := ys.windows, xs.windows
	if lines > length {
		in, out, lines, length = in.T(), out.T(), length, lines
	}
	a.In.Row, a.In.Col = w.y.dilation*w.x.in*pixel, w.x.dilation*pixel
	a.InStep, a.OutStep, a.Pixels, a.Channels = in.Col, out.Col, length, w.channels
	a.Bias, a.Clamp, a.Scale = w.bias.Data, w.clamp, 1/float32(ys.counted*xs.counted)
	for line := range lines {
		a.In.Data, a.Out = in.From(line, 0).Data, out.From(line, 0).Data
		w.routine(a)
	}
}
