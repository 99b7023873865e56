package operators_test

import "testing"

func TestShapes(t *testing.T) {
	runCases(t, []opCase{
		{op: "Identity", in: list{vector("a", "b")}, want: list{vector("a", "b")}},
		{op: "Shape", attrs: attrs{"start": -2}, in: list{counting(2, 0, 3)}, want: list{i64(0, 3)}},
		{op: "Size", in: list{f32(7).shaped()}, want: list{i64(1).shaped()}},
		{op: "Reshape", in: list{counting(2, 3, 2), i64(0, -1)}, want: list{counting(2, 6)}},
		{op: "Reshape", attrs: attrs{"allowzero": 1}, in: list{counting(3, 0), i64(0, 5)}, want: list{counting(0, 5)}},
		{op: "Reshape", in: list{counting(2, 3), i64(4, -1)}, err: "cannot reshape float32[2, 3]"},
		{op: "Flatten", attrs: attrs{"axis": 0}, in: list{counting(2, 3)}, want: list{counting(1, 6)}},
		{op: "Squeeze", opset: 11, attrs: attrs{"axes": []int{-1}}, in: list{counting(1, 2, 1)}, want: list{counting(1, 2)}},
		{op: "Squeeze", in: list{counting(1, 2, 1)}, want: list{counting(2)}},
		{op: "Unsqueeze", in: list{counting(2), i64(-1, 0)}, want: list{counting(1, 2, 1)}},
		{op: "Unsqueeze", in: list{counting(2), i64(0, 0)}, err: "cannot add the axes"},
	})
}
