package cpu_test

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// window has the same stride and dilation on every axis.
type window struct {
	kernel           []int
	stride, dilation int
	// pads is before each axis, then after each.
	pads []int
	// ceil counts a last window that reaches past the padding.
	ceil bool
}

func square(kernel, stride, pad int) window {
	return window{kernel: []int{kernel, kernel}, stride: stride, dilation: 1, pads: []int{pad, pad, pad, pad}}
}

func (w window) each(n int) []int { return slices.Repeat([]int{n}, len(w.kernel)) }

func (w window) output(image tensor, channels int) tensor {
	dims := []int{image.Dims[0]}
	for k, size := range w.kernel {
		room := image.Dims[1+k] + w.pads[k] + w.pads[len(w.kernel)+k] - (size-1)*w.dilation - 1
		if w.ceil {
			room += w.stride - 1
		}
		dims = append(dims, room/w.stride+1)
	}
	return f32(append(dims, channels)...)
}

func conv(image tensor, filters, groups int, w window) testCase {
	weights := f32(append([]int{filters, image.Dims[len(image.Dims)-1] / groups}, w.kernel...)...).fixed()
	p := abi.Conv{Strides: w.each(w.stride), Dilations: w.each(w.dilation), Groups: groups}
	c := newCase(fmt.Sprint("conv ", image.Dims, weights.Dims, w.stride, w.dilation, w.pads), p, w.output(image, filters), image, weights)
	c.params = w.pads
	return c
}

var awkwardWindows = []window{
	square(1, 1, 0), square(1, 2, 0), square(1, 1, 2), square(3, 1, 1), square(3, 1, 0), square(3, 2, 1), square(7, 2, 3),
	{kernel: []int{3, 3}, stride: 1, dilation: 1, pads: []int{0, 4, 2, 1}},
	{kernel: []int{2, 5}, stride: 3, dilation: 1, pads: []int{1, 0, 0, 3}, ceil: true},
	{kernel: []int{3, 2}, stride: 1, dilation: 3, pads: []int{2, 3, 4, 0}},
	{kernel: []int{1, 15}, stride: 1, dilation: 1, pads: []int{0, 7, 0, 7}},
}

var line = window{kernel: []int{5}, stride: 2, dilation: 2, pads: []int{3, 1}}

func convCases() (cases []testCase) {
	for _, w := range awkwardWindows {
		for _, s := range [][3]int{{3, 20, 1}, {16, 32, 1}, {12, 10, 2}, {19, 19, 19}, {4, 8, 4}, {24, 24, 6}} {
			c := conv(f32(2, 9, 13, s[0]), s[1], s[2], w).then(abi.Add, f32(s[1]))
			variable := c
			variable.name, variable.inputs = c.name+" unpacked", slices.Clone(c.inputs)
			variable.inputs[1].constant = false
			cases = append(cases, c, variable)
		}
	}
	for windows := 1; windows <= 3; windows++ { // broad tiles, with taps and groups
		cases = append(cases, conv(f32(1, 3, 2+windows, 40), 2*56, 2, square(3, 1, 0)).then(abi.Add, f32(2*56)))
	}
	for _, kernel := range []int{3, 5, 7} {
		for stride := 1; stride <= 2; stride++ {
			cases = append(cases,
				conv(f32(2, 9, 14, 35), 35, 35, square(kernel, stride, kernel/2)).then(abi.Add, f32(35)).then(abi.Silu),
				conv(f32(1, 70, 131, 2), 2, 2, square(kernel, stride, 20)).then(abi.Relu),
				conv(f32(1, 9001, 3), 3, 3, window{kernel: []int{kernel}, stride: stride, dilation: 1, pads: []int{0, 1}}))
		}
	}
	// These weights keep the sums near 1, as a trained layer's are. Winograd's error grows with the sums,
	// while the tolerance follows the median output, which GELU keeps small.
	winograd := conv(f32(2, 7, 10, 16), 80, 1, square(3, 1, 1))
	winograd.inputs[1].value = func(i int) float64 { return noise(i) / 4 }
	return slices.Concat(cases,
		withEpilogues(conv(f32(2, 7, 9, 24), 24, 24, square(3, 1, 1))),
		withEpilogues(conv(f32(2, 7, 6, 16), 80, 1, square(3, 1, 1))),
		withEpilogues(winograd),
		withEpilogues(conv(f32(2, 7, 6, 24), 24, 24, square(3, 1, 1))),
		withEpilogues(conv(f32(2, 7, 6, 6), 20, 2, square(3, 2, 1))),
		[]testCase{
			conv(f32(1, 30, 33, 16), 144, 1, square(3, 1, 1)),
			conv(f32(1, 7, 8, 272), 88, 1, square(3, 1, 1)).then(abi.Add, f32(1, 7, 8, 88)).then(abi.Relu), // Winograd in slices
			conv(f32(2, 7, 9, 1024), 16, 1, square(3, 1, 1)),
			conv(f32(2, 7, 7, 32), 48, 1, square(3, 1, 1)), // too small for Winograd
			conv(f32(1, 1, 1, 32), 32, 1, square(3, 1, 1)),
			conv(f32(1, 5, 5, 1030), 7, 1, square(3, 2, 1)),
			conv(f32(1, 9, 9, 100), 70, 1, square(3, 1, 1)),
			conv(f32(1, 32, 48, 3), 40, 1, square(16, 16, 0)),
			conv(f32(1, 41, 53, 3), 8, 1, square(7, 2, 3)),
			conv(f32(1, 41, 53, 40), 40, 40, square(3, 1, 1)),
			conv(f32(2, 700, 1), 9, 1, window{kernel: []int{600}, stride: 9, dilation: 1, pads: []int{50, 50}}),
			conv(f32(2, 50, 17), 9, 1, line),
			conv(f32(2, 3000, 17), 17, 17, line),
			conv(f32(0, 5, 5, 3), 4, 1, square(3, 1, 1)),
			conv(f32(1, 0, 5, 3), 4, 1, square(1, 1, 1)).untuned(),
			conv(f32(2, 3, 4, 5, 2), 3, 1, window{kernel: []int{2, 3, 2}, stride: 1, dilation: 1, pads: []int{1, 0, 1, 2, 1, 0}}),
			conv(f32(2, 7, 6, 5, 90), 20, 2, window{kernel: []int{3, 3, 3}, stride: 2, dilation: 2, pads: []int{2, 2, 2, 2, 2, 2}}),
			conv(f32(2, 3, 4, 5, 6), 6, 6, window{kernel: []int{3, 1, 1}, stride: 1, dilation: 1, pads: []int{1, 0, 0, 1, 0, 0}}),
			conv(f32(2, 3, 4, 5, 16), 16, 1, window{kernel: []int{1, 1, 1}, stride: 1, dilation: 1, pads: make([]int, 6)}),
			conv(f32(1, 2, 3, 4, 5, 2), 3, 1, window{kernel: []int{2, 2, 2, 2}, stride: 1, dilation: 1, pads: make([]int, 8)}).untuned(),
		})
}

func pool(image tensor, f abi.Func, countPadding bool, w window) testCase {
	p := abi.Pool{Func: f, Kernel: w.kernel, Strides: w.each(w.stride), Dilations: w.each(w.dilation), CountPadding: countPadding}
	c := newCase(fmt.Sprint("pool ", image.Dims, p, w.pads), p, w.output(image, image.Dims[len(image.Dims)-1]), image)
	c.params = w.pads
	return c
}

func poolCases() (cases []testCase) {
	for _, w := range awkwardWindows {
		image := f32(2, 9, 23, 19)
		cases = append(cases, pool(image, abi.Max, false, w), pool(image, abi.Mean, false, w), pool(image, abi.Mean, true, w))
	}
	return append(cases,
		pool(f32(2, 50, 1), abi.Mean, true, line),
		pool(f32(1, 40, 40, 64), abi.Max, false, square(3, 2, 1)),
		pool(f32(1, 6, 6, 3).cycling(1, 2, -inf, 4, 5, 6, 7, 8, 9, 10, nan, 12, 0), abi.Max, false, square(2, 2, 0)))
}

func regionCases() (cases []testCase) {
	boxes := f32(7, 4).cycling(
		0.3, 0.6, 9.1, 7.7, // within the image
		-4, -2.5, 15, 12, // over every edge
		20, 20, 30, 30, // outside
		3, 3, 3, 3, // a point
		8, 6, 2, 1, // inside out
		1, 5, 9, 2, // upside down
		-1.5, -1.5, 0.5, 0.5) // over a corner
	for _, f := range []abi.Func{abi.Mean, abi.Max} {
		for _, samples := range []int{0, 1, 3, 32, 40} {
			c := newCase(fmt.Sprint("regions ", f, samples), abi.RoiPool{Func: f, Samples: samples}, f32(7, 3, 2, 19),
				f32(2, 9, 11, 19), boxes, of(abi.Int64, 7).cycling(1, 0, 1))
			if samples == 40 {
				c = c.untuned()
			}
			cases = append(cases, c)
		}
		cases = append(cases, newCase(fmt.Sprint("regions beside infinity ", f), abi.RoiPool{Func: f, Samples: 2}, f32(1, 1, 1, 1),
			f32(1, 2, 2, 1).cycling(inf, 1, 1, 1), f32(1, 4).cycling(20, 20, 30, 30), of(abi.Int64, 1).cycling(0)))
	}
	return cases
}
