package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestMovement(t *testing.T) {
	runCases(t, []opCase{
		{op: "Slice", in: list{counting(5), i64(-1), i64(math.MinInt64), i64(0), i64(-2)}, want: list{f32(4, 2, 0)}},
		{name: "to the far end of nothing reversed", in: list{counting(0), i64(0), i64(math.MaxInt64)}, want: list{counting(0)},
			nodes: []*onnx.Node{
				nodeOf("Constant", "", "back", attrs{"value": i64(-1)}),
				nodeOf("Constant", "", "far", attrs{"value": i64(-1 << 62)}),
				nodeOf("Slice", "x0 back far back back", "reversed", nil),
				nodeOf("Slice", "reversed x1 x2", "y0", nil),
			}},
		{op: "Slice", opset: 9, attrs: attrs{"starts": []int{1}, "ends": []int{99}}, in: list{counting(3)}, want: list{f32(1, 2)}},
		{op: "Slice", in: list{counting(5), i64(0, 1), i64(2, 3), i64(0, -1)}, err: "twice"},
		{op: "Split", attrs: attrs{"num_outputs": 2}, in: list{counting(3)}, want: list{f32(0, 1), f32(2)}},
		{op: "Split", attrs: attrs{"num_outputs": 3}, in: list{counting(3)}, err: "num_outputs is 3"},
		{op: "Tile", in: list{counting(2, 1), i64(2, 2)}, want: list{f32(0, 0, 1, 1, 0, 0, 1, 1).shaped(4, 2)}},
		{op: "Tile", in: list{counting(2, 3), i64(1, 0)}, want: list{counting(2, 0)}},
		{op: "Tile", in: list{f32(5).shaped(), i64()}, want: list{f32(5).shaped()}},
		{op: "Tile", in: list{counting(2, 3), i64(2)}, err: "a count for each axis"},
		{op: "Trilu", in: list{f32(1, 2, nan, 4).shaped(2, 2)}, want: list{f32(1, 2, 0, 4).shaped(2, 2)}},
		{op: "Trilu", attrs: attrs{"upper": 0}, in: list{counting(2, 3), i64(1).shaped()}, want: list{f32(0, 1, 0, 3, 4, 5).shaped(2, 3)}},
		{op: "Trilu", in: list{f32(1, 2).shaped(2, 1), i64(math.MaxInt64).shaped()}, want: list{f32(0, 0).shaped(2, 1)}},
		{op: "DepthToSpace", attrs: attrs{"blocksize": 2}, in: list{counting(1, 8, 1, 1)}, want: list{f32(0, 2, 4, 6, 1, 3, 5, 7).shaped(1, 2, 2, 2)}},
		{op: "DepthToSpace", attrs: attrs{"blocksize": 2, "mode": "CRD"}, in: list{counting(1, 4, 1, 2)}, want: list{f32(0, 2, 1, 3, 4, 6, 5, 7).shaped(1, 1, 2, 4)}},
		{op: "DepthToSpace", attrs: attrs{"blocksize": 2}, in: list{counting(1, 6, 1, 1)}, err: "do not make blocks"},
		{op: "SpaceToDepth", attrs: attrs{"blocksize": 2}, in: list{counting(1, 2, 2, 2)}, want: list{f32(0, 4, 1, 5, 2, 6, 3, 7).shaped(1, 8, 1, 1)}},
		{op: "ReverseSequence", in: list{counting(3, 2), i64(2, 0)}, want: list{f32(2, 1, 0, 3, 4, 5).shaped(3, 2)}},
		{op: "ReverseSequence", in: list{counting(3, 2), i64(2, -1)}, err: "expected a length from 0 to 3, got -1"},
	})
}

func TestGatherAndScatter(t *testing.T) {
	runCases(t, []opCase{
		{op: "Gather", in: list{counting(3), i64(0, 3)}, err: "index 3 is out of range"},
		{op: "GatherND", attrs: attrs{"batch_dims": 1}, in: list{counting(2, 3), i64(-1, 0).shaped(2, 1)}, want: list{f32(2, 3)}},
		{op: "Scatter", opset: 9, attrs: attrs{"axis": 1}, in: list{counting(2, 2), i64(-1).shaped(1, 1), f32(9).shaped(1, 1)}, want: list{f32(0, 9, 2, 3).shaped(2, 2)}},
		{op: "ScatterElements", attrs: attrs{"reduction": "add"}, in: list{i64(1, 1), vector[int32](1, 1), i64(10, 20)}, want: list{i64(1, 31)}},
		{op: "ScatterElements", in: list{vector("a", "b"), i64(0), vector("c")}, want: list{vector("c", "b")}},
		{op: "ScatterElements", in: list{counting(2), i64(2), f32(1)}, err: "index 2 is out of range"},
		{op: "ScatterElements", in: list{f32(), i64(0), f32(1)}, err: "do not fit"},
		{op: "ScatterElements", in: list{counting(2), i64(0), f32(1, 2)}, err: "of one shape"},
		{op: "ScatterND", in: list{counting(2, 2), i64(-1), f32(8, 9)}, want: list{f32(0, 1, 8, 9).shaped(2, 2)}},
		{op: "ScatterND", attrs: attrs{"reduction": "mul"}, in: list{counting(2, 2), i64(1, 0, 1, 0).shaped(2, 2), f32(3, 5)}, want: list{f32(0, 1, 30, 3).shaped(2, 2)}},
		{op: "ScatterND", in: list{counting(2, 2), i64().shaped(0, 2), f32()}, want: list{counting(2, 2)}},
		{op: "ScatterND", in: list{counting(2, 2), i64(0, 2), f32(1).shaped()}, err: "index 2 is out of range"},
		{op: "ScatterND", in: list{counting(2, 2), i64(0), f32(1)}, err: "expected updates of shape [2]"},
	})
}
