package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestPools(t *testing.T) {
	pairs := attrs{"kernel_shape": []int{2}, "strides": []int{2}}
	runCases(t, []opCase{
		{name: "a window that starts in the padding is dropped", op: "MaxPool",
			attrs: attrs{"ceil_mode": 1, "kernel_shape": []int{3}, "pads": []int{1, 1}, "strides": []int{3}},
			in:    list{counting(1, 1, 5)}, want: list{oneRow(1, 4)}},
		{name: "the zeros of a Pad count", nodes: []*onnx.Node{nodeOf("Pad", "x0 x1", "a", nil), nodeOf("AveragePool", "a", "y0", pairs)},
			in: list{oneRow(2, 4), i64(0, 0, 1, 0, 0, 1)}, want: list{oneRow(1, 2)}},
		{name: "a pool's own padding does not", op: "AveragePool", attrs: attrs{"kernel_shape": []int{2}, "pads": []int{1, 1}},
			in: list{oneRow(2, 4)}, want: list{oneRow(2, 3, 4)}},
		{name: "indices are of the first, through all planes", op: "MaxPool", attrs: attrs{"kernel_shape": []int{2}, "pads": []int{1, 0}},
			in:   list{f32(5, 5, -inf, nan).shaped(1, 2, 2)},
			want: list{f32(5, 5, -inf, nan).shaped(1, 2, 2), i64(0, 0, 2, 3).shaped(1, 2, 2)}},
		{name: "column-major indices", op: "MaxPool", attrs: attrs{"kernel_shape": []int{2, 3}, "storage_order": 1},
			in: list{f32(0, 0, 9, 0, 0, 0).shaped(1, 1, 2, 3)}, want: list{f32(9).shaped(1, 1, 1, 1), i64(4).shaped(1, 1, 1, 1)}},
		{op: "MaxUnpool", attrs: pairs, in: list{oneRow(5, 6), i64(1, 2).shaped(1, 1, 2)}, want: list{oneRow(0, 5, 6, 0)}},
		{name: "indices count in output_shape", op: "MaxUnpool", attrs: pairs,
			in:   list{f32(5, 6).shaped(1, 2, 1), i64(1, 3).shaped(1, 2, 1), i64(1, 2, 3)},
			want: list{f32(0, 5, 0, 6, 0, 0).shaped(1, 2, 3)}},
		{name: "an index outside", op: "MaxUnpool", attrs: pairs, in: list{oneRow(5), i64(2).shaped(1, 1, 1)}, err: "out of range"},
		{op: "LpPool", attrs: attrs{"kernel_shape": []int{2}, "strides": []int{2}, "ceil_mode": 1}, in: list{oneRow(3, -4, -2)}, want: list{oneRow(5, 2)}},
		{op: "GlobalLpPool", attrs: attrs{"p": 3}, in: list{oneRow(3, -4, 5)}, want: list{oneRow(6)}},
		{name: "LRN of even size", op: "LRN", attrs: attrs{"size": 2, "alpha": 2.0, "beta": 1.0}, in: list{f32(1, 2).shaped(1, 2, 1)}, want: list{f32(1.0/6, 0.4).shaped(1, 2, 1)}},
		{op: "LRN", attrs: attrs{"size": 1, "alpha": 1.0}, in: list{oneRow(2)}, want: list{oneRow(2 / math.Pow(5, 0.75))}},
	})
}
