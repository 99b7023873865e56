package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// With inputs these take the host's lists, and with constants they are structure.
func TestSequences(t *testing.T) {
	join := func(sequence, output string) *onnx.Node {
		return nodeOf("ConcatFromSequence", sequence, output, attrs{"axis": 0})
	}
	split := nodeOf("SplitToSequence", "x0", "s", nil)
	then := func(op, inputs string) []*onnx.Node {
		return []*onnx.Node{split, nodeOf(op, inputs, "t", nil), join("t", "y0")}
	}
	at := []*onnx.Node{nodeOf("SplitToSequence", "x0 x1", "s", attrs{"axis": 1}), nodeOf("SequenceAt", "s x2", "y0", nil), nodeOf("SequenceLength", "s", "y1", nil)}
	x, matrix := f32(1, 2, 3), counting(2, 3)
	reverse := bodyOf("i c u", "c v", nodeOf("SequenceAt", "s i", "item", nil), nodeOf("SequenceInsert", "u item x2", "v", nil))
	runCases(t, []opCase{
		{name: "append", nodes: then("SequenceInsert", "s x1"), in: list{x, f32(8, 9)}, want: list{f32(1, 2, 3, 8, 9)}},
		{name: "insert", nodes: then("SequenceInsert", "s x1 x2"), in: list{x, f32(9), i64(-1)}, want: list{f32(1, 2, 9, 3)}},
		{name: "insert too far", nodes: then("SequenceInsert", "s x1 x2"), in: list{x, f32(9), i64(4)}, err: "position 4 is out of range"},
		{name: "erase last", nodes: then("SequenceErase", "s"), in: list{x}, want: list{f32(1, 2)}},
		{name: "erase", nodes: then("SequenceErase", "s x1"), in: list{vector("a", "b", "c"), i64(1)}, want: list{vector("a", "c")}},
		{name: "erase all", nodes: then("SequenceErase", "s"), in: list{f32(1)}, err: "the sequence is empty"},
		{name: "short last part", nodes: at, in: list{matrix, i64(2).shaped(), i64(-1)}, want: list{f32(2, 5).shaped(2, 1), i64(2).shaped()}},
		{name: "lengths", nodes: at, in: list{matrix, i64(1, 0, 2), i64(2)}, want: list{f32(1, 2, 4, 5).shaped(2, 2), i64(3).shaped()}},
		{name: "wrong lengths", nodes: at, in: list{matrix, i64(1, 1), i64(0)}, err: "do not add up"},
		{name: "endless parts", nodes: then("SequenceErase", "s"), in: list{counting(1<<23, 0)}, err: "cannot split"},
		{name: "stack", in: list{matrix}, want: list{f32(0, 3, 1, 4, 2, 5).shaped(3, 2)}, nodes: []*onnx.Node{
			nodeOf("SplitToSequence", "x0", "s", attrs{"keepdims": 0}), nodeOf("ConcatFromSequence", "s", "y0", attrs{"axis": -1, "new_axis": 1}),
		}},
		{name: "two appends to one", in: list{x, f32(8), f32(9)}, want: list{f32(1, 2, 3, 8), f32(1, 2, 3, 9), x}, nodes: []*onnx.Node{
			split, nodeOf("SequenceInsert", "s x1", "a", nil), nodeOf("SequenceInsert", "s x2", "b", nil), join("a", "y0"), join("b", "y1"), join("s", "y2"),
		}},
		{name: "through a loop", in: list{x, i64(3), i64(0)}, want: list{f32(3, 2, 1)}, nodes: []*onnx.Node{
			split, nodeOf("SequenceEmpty", "", "none", nil), loopNode("x1 _ none", "t", reverse), join("t", "y0"),
		}},
		{name: "map", in: list{x, f32(10), f32(1)}, want: list{f32(11, 21, 31)}, nodes: []*onnx.Node{
			split, join("t", "y0"),
			nodeOf("SequenceMap", "s x1", "t", attrs{"body": bodyOf("a b", "d", nodeOf("Mul", "a b", "c", nil), nodeOf("Add", "c x2", "d", nil))}),
		}},
		{name: "no tensor", nodes: []*onnx.Node{split, nodeOf("Neg", "s", "y0", nil)}, in: list{x}, err: "got a sequence"},
	})
}

func TestOptionals(t *testing.T) {
	unwrap := func(input string) []*onnx.Node {
		return []*onnx.Node{nodeOf("Optional", input, "o", nil), nodeOf("OptionalGetElement", "o", "y0", nil), nodeOf("OptionalHasElement", "o", "y1", nil)}
	}
	runCases(t, []opCase{
		{name: "full", nodes: unwrap("x0"), in: list{f32(1)}, want: list{f32(1), vector(true).shaped()}},
		{name: "empty", nodes: unwrap(""), err: "the optional is empty"},
		{op: "OptionalHasElement", in: list{nil}, want: list{vector(false).shaped()}},
	})
}
