package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestPads(t *testing.T) {
	mode := func(name string) attrs { return attrs{"mode": name} }
	x := f32(1, 2, 3)
	runCases(t, []opCase{
		{op: "Pad", opset: 7, attrs: attrs{"pads": []int{1, 0, 0, 1}, "value": 9.0}, in: list{counting(1, 2)}, want: list{f32(9, 9, 9, 0, 1, 9).shaped(2, 3)}},
		{op: "Pad", in: list{counting(2, 1), i64(0, 1), f32(7).shaped(), i64(-1)}, want: list{f32(0, 7, 1, 7).shaped(2, 2)}},
		{op: "Pad", in: list{x, i64(-1, 2)}, want: list{f32(2, 3, 0, 0)}},
		{op: "Pad", in: list{x, i64(-4, 2)}, want: list{f32(0)}},
		{op: "Pad", in: list{f32(), i64(1, 1)}, want: list{f32(0, 0)}},
		{op: "Pad", in: list{vector("a"), i64(1, 0)}, want: list{vector("", "a")}},
		{op: "Pad", attrs: mode("edge"), in: list{x, i64(2, -1)}, want: list{f32(1, 1, 1, 2)}},
		{op: "Pad", attrs: mode("reflect"), in: list{x, i64(5, 1)}, want: list{f32(2, 1, 2, 3, 2, 1, 2, 3, 2)}},
		{op: "Pad", attrs: mode("reflect"), in: list{f32(4), i64(1, 1)}, want: list{f32(4, 4, 4)}},
		{op: "Pad", attrs: mode("wrap"), in: list{x, i64(4, 1)}, want: list{f32(3, 1, 2, 3, 1, 2, 3, 1)}},
		{op: "Pad", attrs: mode("wrap"), in: list{f32(), i64(0, 0)}, want: list{f32()}},
		{op: "Pad", attrs: mode("edge"), in: list{f32(), i64(1, 0)}, err: "no elements to pad with"},
		{op: "Pad", attrs: mode("mirror"), in: list{x, i64(1, 1)}, err: `got "mirror"`},
		{op: "Pad", in: list{x, i64(-2, -2)}, err: "remove more than there is"},
		{op: "Pad", in: list{x, i64(1)}, err: "expected 2 pads"},
		{op: "Pad", in: list{x, i64(1, 1, 1, 1), nil, i64(0, -1)}, err: "twice"},
		{name: "a pool counts the zeros of a Pad", nodes: []*onnx.Node{
			nodeOf("Pad", "x0 x1", "padded", nil), nodeOf("AveragePool", "padded", "y0", attrs{"kernel_shape": []int{2}}),
		}, in: list{f32(4, 8).shaped(1, 1, 2), i64(0, 0, 1, 0, 0, 1)}, want: list{f32(2, 6, 4).shaped(1, 1, 3)}},
		{op: "CenterCropPad", in: list{counting(1, 5), i64(2, 2)}, want: list{f32(1, 2, 0, 0).shaped(2, 2)}},
	})
}
