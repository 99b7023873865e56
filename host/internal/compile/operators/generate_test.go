package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestGenerators(t *testing.T) {
	scalars := func(start, limit, delta *array) list { return list{start.shaped(), limit.shaped(), delta.shaped()} }
	runCases(t, []opCase{
		{op: "ConstantOfShape", attrs: attrs{"value": i64(7)}, in: list{i64(1, 2)}, want: list{i64(7, 7).shaped(1, 2)}},
		{op: "ConstantOfShape", in: list{i64(-1)}, err: "negative dimension"},
		{op: "Range", in: scalars(i64(5), i64(0), i64(-2)), want: list{i64(5, 3, 1)}},
		{op: "Range", in: scalars(f32(1), f32(2), f32(0.4)), want: list{f32(1, 1.4, 1.8)}},
		{op: "Range", in: scalars(f32(3), f32(1), f32(1)), want: list{f32()}},
		{op: "Range", in: scalars(i64(1), i64(0), i64(0)), err: "has no end"},
		{name: "Range up to a size as a float", nodes: []*onnx.Node{
			nodeOf("Size", "x0", "size", nil), nodeOf("Cast", "size", "limit", attrs{"to": abi.Float32}),
			nodeOf("Constant", "", "two", attrs{"value_float": 2.0}), nodeOf("Range", "two limit two", "y0", nil),
		}, in: list{counting(7)}, want: list{f32(2, 4, 6)}},
		{op: "EyeLike", attrs: attrs{"k": 1, "dtype": abi.Int64}, in: list{counting(2, 3)}, want: list{i64(0, 1, 0, 0, 0, 1).shaped(2, 3)}},
		{op: "OneHot", in: list{i64(-1, 2, -3), f32(2.5), f32(3, 7)}, want: list{f32(3, 7, 3, 3, 3, 3).shaped(3, 2)}},
		{op: "OneHot", opset: 9, attrs: attrs{"axis": 0}, in: list{f32(-1, 1, 0), i64(2), i64(0, 1)}, want: list{i64(0, 0, 1, 0, 1, 0).shaped(2, 3)}},
		{op: "OneHot", in: list{i64(0), i64(0), i64(0, 1)}, err: "a positive depth"},
	})
}
