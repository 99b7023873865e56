package operators_test

import (
	"fmt"
	"testing"
)

func TestConv(t *testing.T) {
	runCases(t, []opCase{
		{name: "SAME counts the dilation", op: "Conv", attrs: attrs{"auto_pad": "SAME_UPPER", "dilations": []int{2}},
			in: list{oneRow(1, 2, 3, 4, 5), oneRow(1, 1, 1)}, want: list{oneRow(4, 6, 9, 6, 8)}},
		{name: "SAME_LOWER pads before", op: "Conv", attrs: attrs{"auto_pad": "SAME_LOWER"},
			in: list{oneRow(1, 2), oneRow(10, 1), f32(100)}, want: list{oneRow(101, 112)}},
		{name: "too small", op: "Conv", in: list{oneRow(1), oneRow(1, 1, 1)}, err: "smaller than the kernel"},
	})
}

func TestConvTranspose(t *testing.T) {
	x, w, two := oneRow(1, 10), oneRow(1, 2, 3), []int{2}
	runCases(t, []opCase{
		{name: "stride 1", op: "ConvTranspose", in: list{x, w}, want: list{oneRow(1, 12, 23, 30)}},
		{name: "stride 2", op: "ConvTranspose", attrs: attrs{"strides": two}, in: list{x, w}, want: list{oneRow(1, 2, 13, 20, 30)}},
		{name: "cropped and extended", op: "ConvTranspose", attrs: attrs{"strides": two, "pads": []int{3, 0}, "output_padding": []int{1}},
			in: list{x, w, f32(0.5)}, want: list{oneRow(20.5, 30.5, 0.5)}},
		{name: "dilated too", op: "ConvTranspose", attrs: attrs{"strides": []int{3}, "dilations": two}, in: list{x, w}, want: list{oneRow(1, 0, 2, 10, 3, 20, 0, 30)}},
		{name: "SAME_UPPER", op: "ConvTranspose", attrs: attrs{"strides": two, "auto_pad": "SAME_UPPER"}, in: list{x, w}, want: list{oneRow(1, 2, 13, 20)}},
		{name: "output_shape", op: "ConvTranspose", attrs: attrs{"strides": two, "output_shape": []int{4}}, in: list{x, w}, want: list{oneRow(2, 13, 20, 30)}},
		{name: "groups in two axes", op: "ConvTranspose", attrs: attrs{"strides": []int{2, 2}, "group": 2},
			in:   list{f32(1, 2, 10, 20).shaped(1, 2, 1, 2), counting(2, 1, 2, 2), f32(0, 1)},
			want: list{f32(0, 1, 0, 2, 2, 3, 4, 6, 41, 51, 81, 101, 61, 71, 121, 141).shaped(1, 2, 2, 4)}},
		{name: "other channels", op: "ConvTranspose", in: list{counting(1, 2, 2), w}, err: "do not fit"},
	})
}

// The answers come from the definition: each pixel adds a copy of the weights to the output.
func TestConvTransposeKeepsNaNWithinItsKernel(t *testing.T) {
	const side, crop, bias = 5, 1, 0.5
	var cases []opCase
	for _, c := range [][3]int{{3, 2, 1}, {4, 2, 1}, {5, 3, 1}, {1, 2, 1}, {2, 4, 1}, {3, 1, 2}, {3, 2, 2}, {3, 2, 3}, {4, 3, 2}, {5, 6, 4}} {
		kernel, stride, dilation := c[0], c[1], c[2]
		x, w := counting(side*side).floats(), counting(kernel*kernel + 1).floats()[1:]
		x[12], x[0] = nan, inf
		whole := (side-1)*stride + (kernel-1)*dilation + 1
		y := make([]float64, (whole-crop)*whole)
		for pixel, value := range x {
			for tap, weight := range w {
				if row := pixel/side*stride + tap/kernel*dilation - crop; row >= 0 {
					y[row*whole+pixel%side*stride+tap%kernel*dilation] += value * weight
				}
			}
		}
		for i := range y {
			y[i] += bias
		}
		cases = append(cases, opCase{name: fmt.Sprint(c), op: "ConvTranspose",
			attrs: attrs{"strides": []int{stride, stride}, "dilations": []int{dilation, dilation}, "pads": []int{crop, 0, 0, 0}},
			in:    list{f32(x...).shaped(1, 1, side, side), f32(w...).shaped(1, 1, kernel, kernel), f32(bias)},
			want:  list{f32(y...).shaped(1, 1, whole-crop, whole)}})
	}
	runCases(t, cases)
}

func TestCol2ImAndDeformConv(t *testing.T) {
	runCases(t, []opCase{
		{op: "Col2Im", attrs: attrs{"pads": []int{1, 0}}, in: list{f32(1, 2, 3, 10, 20, 30).shaped(1, 2, 3), i64(3), i64(2)}, want: list{oneRow(12, 23, 30)}},
		{name: "other blocks", op: "Col2Im", in: list{counting(1, 2, 3), i64(3), i64(2)}, err: "is not the blocks"},
		// One tap moves half a row down, to 1, and the other half off the image, to 0.5.
		{op: "DeformConv", attrs: attrs{"strides": []int{2, 1}},
			in:   list{counting(1, 1, 2, 2), f32(10, 100).shaped(1, 1, 1, 2), f32(0.5, 0, 0, 0.5).shaped(1, 4, 1, 1), f32(1), f32(1, 2).shaped(1, 2, 1, 1)},
			want: list{f32(111).shaped(1, 1, 1, 1)}},
	})
}
