package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestShapesThatDependOnData(t *testing.T) {
	runCases(t, []opCase{
		{op: "NonZero", in: list{f32(0, nan, 0, -1, 0, 0.5).shaped(2, 3)}, want: list{i64(0, 1, 1, 1, 0, 2).shaped(2, 3)}},
		{op: "NonZero", in: list{f32(0, 0)}, want: list{i64().shaped(1, 0)}},
		{op: "NonZero", in: list{vector("", "a")}, want: list{i64(1).shaped(1, 1)}},
		{op: "Compress", attrs: attrs{"axis": -1}, in: list{counting(2, 3), vector(false, true)}, want: list{f32(1, 4).shaped(2, 1)}},
		{op: "Compress", in: list{counting(1, 2), vector(true, false, true)}, want: list{f32(0)}},
		{op: "Unique", in: list{f32(3, nan, -1, 3)}, want: list{f32(-1, 3, nan), i64(2, 0, 1), i64(1, 2, 0, 1), i64(1, 2, 1)}},
		{op: "Unique", attrs: attrs{"sorted": 0}, in: list{vector("b", "a", "b")}, want: list{vector("b", "a"), i64(0, 1), i64(0, 1, 0), i64(2, 1)}},
		{op: "Unique", attrs: attrs{"axis": 1}, in: list{i64(2, 2, 2, 5, 4, 5).shaped(2, 3)}, want: list{i64(2, 2, 4, 5).shaped(2, 2), nil, i64(1, 0, 1)}},
		{op: "Unique", in: list{f32()}, want: list{f32(), i64()}},
	})
}

func TestReducingNoDetections(t *testing.T) {
	nodes := []*onnx.Node{
		nodeOf("Greater", "x0 x1", "found", nil), nodeOf("NonZero", "found", "places", nil), nodeOf("Gather", "x0 places", "scores", nil),
		nodeOf("ReduceSum", "scores", "y0", attrs{"keepdims": 0}), nodeOf("ReduceMax", "scores", "y1", attrs{"keepdims": 0}),
	}
	runCases(t, []opCase{
		{name: "none", nodes: nodes, in: list{f32(1, 2, 3), f32(5)}, want: list{f32(0).shaped(), f32(-inf).shaped()}},
		{name: "two", nodes: nodes, in: list{f32(1, 2, 3), f32(1)}, want: list{f32(5).shaped(), f32(3).shaped()}},
	})
}
