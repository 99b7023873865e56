package reference

import "github.com/tenon-runtime/tenon/abi"

func init() {
	define(byFamily(conv[float64], conv[int64], conv[uint64]), func(abi.Conv) signature {
		return signature{inputs: alike(2), output: shared, accepts: isNumeric}
	})
	pools := functions{abi.Max: reductions[abi.Max], abi.Mean: reductions[abi.Mean]}
	define(byFamily(pool[float64], pool[int64], pool[uint64]), func(p abi.Pool) signature {
		return signature{inputs: alike(1), output: shared, function: p.Func, choices: pools}
	})
}

func conv[T number](p abi.Conv, call *abi.Call) error {
	image, weights := loadAll[T](call.Inputs[0]), loadAll[T](call.Inputs[1])
	dims := call.Inputs[1].Dims
	filters, channels := dims[0], dims[1]*p.Groups
	w := newWindows(call, dims[2:], p.Strides, p.Dilations)
	// The patch under a window is [C, kernel…], so each group's part of it is laid
	// out as a filter is.
	patch, y := make([]T, channels*w.taps), make([]T, filters)
	filterSize := len(patch) / p.Groups
	for window := range w.count {
		clear(patch)
		for tap := range w.taps {
			if pixel := w.pixel(window, tap); pixel >= 0 {
				for c, v := range image[pixel*channels:][:channels] {
					patch[c*w.taps+tap] = v
				}
			}
		}
		for m := range y {
			group := m / (filters / p.Groups)
			y[m] = dot(weights[m*filterSize:][:filterSize], patch[group*filterSize:])
		}
		if err := finish(call, window*filters, y); err != nil {
			return err
		}
	}
	return nil
}

func pool[T number](p abi.Pool, call *abi.Call) error {
	x := call.Inputs[0]
	image, channels := loadAll[T](x), x.Dims[len(x.Dims)-1]
	w := newWindows(call, p.Kernel, p.Strides, p.Dilations)
	fold, initial := folder[T](p.Func, x.DType)
	y := make([]T, channels)
	for window := range w.count {
		for c := range y {
			y[c] = initial
		}
		counted := 0
		for tap := range w.taps {
			if pixel := w.pixel(window, tap); pixel >= 0 {
				for c, v := range image[pixel*channels:][:channels] {
					y[c] = fold(y[c], v)
				}
				counted++
			} else if pixel == inPadding && p.CountPadding {
				counted++
			}
		}
		if p.Func == abi.Mean {
			average(y, counted)
		}
		store(call.Outputs[0], window*channels, y)
	}
	return nil
}

// windows is the geometry of a sliding window. Its slices have an entry for each
// spatial axis. Windows, their taps and pixels are numbered in row-major order,
// windows and pixels through the whole batch.
type windows struct {
	count, taps                int
	in, out                    []int
	kernel, strides, dilations []int
	before, after              []int
}

func newWindows(call *abi.Call, kernel, strides, dilations []int) *windows {
	axes, in, out := len(kernel), call.Inputs[0].Dims, call.Outputs[0].Dims
	return &windows{
		count: product(out[:1+axes]), taps: product(kernel),
		in: in[1 : 1+axes], out: out[1 : 1+axes],
		kernel: kernel, strides: strides, dilations: dilations,
		before: call.Params[:axes], after: call.Params[axes:],
	}
}

// Where a tap can lie, other than on a pixel.
const (
	inPadding   = -1
	pastPadding = -2
)

// pixel returns the pixel under one tap of a window, inPadding or pastPadding.
func (w *windows) pixel(window, tap int) int {
	pixel, step, padded := 0, 1, false
	for axis := len(w.in) - 1; axis >= 0; axis-- {
		at := window%w.out[axis]*w.strides[axis] + tap%w.kernel[axis]*w.dilations[axis] - w.before[axis]
		if at >= w.in[axis]+w.after[axis] {
			return pastPadding
		}
		padded = padded || at < 0 || at >= w.in[axis]
		pixel, step = pixel+at*step, step*w.in[axis]
		window, tap = window/w.out[axis], tap/w.kernel[axis]
	}
	if padded {
		return inPadding
	}
	image := window // what is left once the spatial axes are divided out
	return image*step + pixel
}
