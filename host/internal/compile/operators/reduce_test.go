package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// In float16, 1 + 2⁻¹² is 1, and its logarithm 0.
func TestASumOfHalvesIsNotRoundedForTheNextNode(t *testing.T) {
	opCase{nodes: []*onnx.Node{nodeOf("ReduceSum", "x0", "sum", nil), nodeOf("Log", "sum", "y0", nil)},
		in: list{f32(1, 1.0/4096).as(abi.Float16)}, want: list{f32(1.0 / 4096).as(abi.Float16)}}.check(t, false)
}

func TestReductions(t *testing.T) {
	drop := attrs{"keepdims": 0}
	runCases(t, []opCase{
		{op: "ReduceSum", opset: 11, attrs: attrs{"axes": []int{0, -1}}, in: list{counting(2, 2, 2)}, want: list{f32(10, 18).shaped(1, 2, 1)}},
		{op: "ReduceSum", in: list{counting(2), i64(1)}, err: "has no axis 1"},
		{op: "ReduceProd", in: list{i64(7).shaped()}, want: list{i64(7).shaped()}},
		{name: "ReduceMean of integers rounds once", op: "ReduceMean", attrs: drop,
			in: list{i64(0, 1, 0, 0, 1, 2, 0, 0).shaped(2, 2, 2), i64(0, 2)}, want: list{i64(1, 0)}},
		{op: "ReduceL1", attrs: attrs{"noop_with_empty_axes": 1}, in: list{f32(-1, 2)}, want: list{f32(1, 2)}},
		{op: "ReduceL2", in: list{f32(300, -400).as(abi.Float16)}, want: list{f32(500).as(abi.Float16)}},
		{op: "ReduceL2", in: list{i64(3, 4)}, want: list{i64(5)}},
		{op: "ReduceSumSquare", in: list{i64(3, -4)}, want: list{i64(25)}},
		{op: "ReduceLogSum", in: list{f32(0.5, 1.5)}, want: list{f32(math.Ln2)}},
		{op: "ReduceLogSumExp", attrs: drop, in: list{f32(100, 100, -inf, -inf, inf, 0).shaped(3, 2), i64(1)}, want: list{f32(100+math.Ln2, -inf, inf)}},
		{name: "ReduceMax of nothing", op: "ReduceMax", attrs: drop, in: list{counting(0, 4)}, want: list{f32(-inf).shaped()}},
		{name: "ReduceMin of nothing", op: "ReduceMin", in: list{vector[int8]()}, want: list{vector[int8](127)}},
		{name: "ReduceProd of nothing", op: "ReduceProd", attrs: drop, in: list{counting(0, 2), i64(0)}, want: list{f32(1, 1)}},
		{name: "ReduceLogSumExp of nothing", op: "ReduceLogSumExp", in: list{f32()}, want: list{f32(-inf)}},
		{op: "CumSum", in: list{counting(3, 2), i64(0).shaped()}, want: list{f32(0, 1, 2, 4, 6, 9).shaped(3, 2)}},
		{op: "CumSum", attrs: attrs{"exclusive": 1, "reverse": 1}, in: list{f32(inf, 2, 3), i64(-1).shaped()}, want: list{f32(5, 3, 0)}},
		{op: "CumSum", attrs: attrs{"exclusive": 1, "reverse": 1}, in: list{f32(), i64(0).shaped()}, want: list{f32()}},
		{op: "CumProd", attrs: attrs{"exclusive": 1}, in: list{i64(2, 3, 0), i64(0).shaped()}, want: list{i64(1, 2, 6)}},
	})
}

func TestOrders(t *testing.T) {
	ties := f32(3, 1, 3, 2, 1, 1).shaped(2, 3)
	runCases(t, []opCase{
		{op: "ArgMax", in: list{ties}, want: list{i64(0, 0, 0).shaped(1, 3)}},
		{op: "ArgMin", attrs: attrs{"axis": -1, "keepdims": 0, "select_last_index": 1}, in: list{ties}, want: list{i64(1, 2)}},
		{op: "ArgMax", in: list{i64(1<<53, 1<<53+1)}, want: list{i64(1)}},
		{op: "ArgMax", in: list{f32()}, err: "cannot choose 1 of the 0 elements"},
		{op: "TopK", in: list{ties, i64(2)}, want: list{f32(3, 3, 2, 1).shaped(2, 2), i64(0, 2, 0, 1).shaped(2, 2)}},
		{op: "TopK", attrs: attrs{"axis": 0, "largest": 0}, in: list{ties, i64(1)}, want: list{f32(2, 1, 1).shaped(1, 3), i64(1, 0, 1).shaped(1, 3)}},
		{op: "TopK", opset: 9, attrs: attrs{"k": 2}, in: list{f32(1, nan, 5)}, want: list{f32(nan, 5), i64(1, 2)}},
		{op: "TopK", in: list{ties, i64(0)}, want: list{counting(2, 0), i64().shaped(2, 0)}},
		{op: "TopK", in: list{ties, i64(4)}, err: "cannot choose 4 of the 3 elements"},
	})
}
