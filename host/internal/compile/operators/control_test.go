package operators_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// bodyOf returns a graph whose inputs and outputs declare no types.
func bodyOf(inputs, outputs string, nodes ...*onnx.Node) *onnx.Graph {
	g := &onnx.Graph{Nodes: nodes}
	for name := range strings.FieldsSeq(inputs) {
		g.Inputs = append(g.Inputs, onnx.ValueInfo{Name: name})
	}
	for name := range strings.FieldsSeq(outputs) {
		g.Outputs = append(g.Outputs, onnx.ValueInfo{Name: name})
	}
	return g
}

func ifNode(condition, outputs string, then, otherwise *onnx.Graph) *onnx.Node {
	return nodeOf("If", condition, outputs, attrs{"then_branch": then, "else_branch": otherwise})
}

// loopNode returns a Loop. An input named _ is left out.
func loopNode(inputs, outputs string, body *onnx.Graph) *onnx.Node {
	node := nodeOf("Loop", inputs, outputs, attrs{"body": body})
	for i, name := range node.Inputs {
		node.Inputs[i] = strings.Trim(name, "_")
	}
	return node
}

func modelOf(g *onnx.Graph) *onnx.Model {
	return &onnx.Model{Opsets: map[string]int{"": 27, "ai.onnx.ml": 3}, Graph: g}
}

func TestIf(t *testing.T) {
	bySign := []*onnx.Node{
		nodeOf("ReduceSum", "x0", "sum", nil), nodeOf("Cast", "sum", "nonzero", attrs{"to": tensor.Bool}),
		ifNode("nonzero", "y0", bodyOf("", "a", nodeOf("Concat", "x0 x0", "a", attrs{"axis": 0})), bodyOf("", "x0")),
	}
	inner := ifNode("x1", "b", bodyOf("", "c", nodeOf("Mul", "a x2", "c", nil)), bodyOf("", "a"))
	nested := []*onnx.Node{ifNode("x0", "y0", bodyOf("", "b", nodeOf("Neg", "x2", "a", nil), inner), bodyOf("", "x2"))}
	runCases(t, []opCase{
		{name: "computed true", nodes: bySign, in: list{f32(1, 2)}, want: list{f32(1, 2, 1, 2)}},
		{name: "computed false", nodes: bySign, in: list{f32(1, -1)}, want: list{f32(1, -1)}},
		{name: "nested", nodes: nested, in: list{vector(true), vector(true), f32(3)}, want: list{f32(-9)}},
		{name: "nested else", nodes: nested, in: list{vector(true), vector(false), f32(3)}, want: list{f32(-3)}},
		{name: "two conditions", nodes: nested, in: list{vector(true, true), vector(true), f32(3)}, err: "one element"},
	})
}

func TestIfFollowsEachRun(t *testing.T) {
	m := must(loadModel(t, modelOf(bodyOf("c x", "y", ifNode("c", "y", bodyOf("", "a", nodeOf("Neg", "x", "a", nil)), bodyOf("", "x"))))))
	for i, want := range []float64{-1, 2, -3, 4} {
		out := must(m.Run(t.Context(), tensor.Map{"c": vector(want < 0).tensor(), "x": f32(float64(i + 1)).tensor()}))
		f32(want).expect(t, "y", out["y"], 0)
	}
}

func TestLoop(t *testing.T) {
	adding := []*onnx.Node{loopNode("x0 x1 x2", "y0 y1", bodyOf("i c v", "c w v", nodeOf("Add", "v x2", "w", nil)))}
	while := bodyOf("i c v", "d w i", nodeOf("Add", "v v", "w", nil), nodeOf("Less", "w x1", "d", nil))
	growing := bodyOf("i c v", "c w", nodeOf("Concat", "v x1", "w", attrs{"axis": 0}))
	ragged := bodyOf("i c v", "c w v", growing.Nodes...)
	inner := loopNode("i _ v", "w", bodyOf("j d u", "d t", nodeOf("Add", "u x1", "t", nil)))
	indexing := []*onnx.Node{loopNode("x0 _", "y0", bodyOf("i c", "c v", nodeOf("Gather", "x1 i", "v", nil)))}
	yes, three := vector(true).shaped(), i64(3).shaped()
	runCases(t, []opCase{
		{name: "scan output", nodes: adding, in: list{three, yes, f32(1, 10)}, want: list{f32(4, 40), f32(1, 10, 2, 20, 3, 30).shaped(3, 2)}},
		{name: "no trips", nodes: adding, in: list{i64(0), yes, f32(1, 10)}, want: list{f32(1, 10), f32().shaped(0, 2)}},
		{name: "false at once", nodes: adding, in: list{three, vector(false), f32(1)}, want: list{f32(1), f32().shaped(0, 1)}},
		{name: "while", nodes: []*onnx.Node{loopNode("_ x2 x0", "y0 y1", while)}, in: list{f32(1), f32(5), yes}, want: list{f32(8), i64(0, 1, 2)}},
		{name: "growing state", nodes: []*onnx.Node{loopNode("x0 _ x1", "y0", growing)}, in: list{three, vector("a")}, want: list{vector("a", "a", "a", "a")}},
		{
			name: "states that change places", in: list{three, f32(1), f32(2), f32(3)}, want: list{f32(2), f32(1), f32(1), f32(3, 1, 2).shaped(3, 1)},
			nodes: []*onnx.Node{loopNode("x0 _ x1 x2 x3", "y0 y1 y2 y3", bodyOf("i c u v w", "c v u u w"))},
		},
		{
			name: "a state that is reversed", in: list{three, f32(1, 2, 3), i64(-1), i64(-9)}, want: list{f32(3, 2, 1)},
			nodes: []*onnx.Node{loopNode("x0 _ x1", "y0", bodyOf("i c v", "c w", nodeOf("Sub", "x2 x2", "axis", nil), nodeOf("Slice", "v x2 x3 axis x2", "w", nil)))},
		},
		{
			name: "a state that the first trip broadcasts", in: list{three, f32(0).shaped(), f32(1, 10)}, want: list{f32(3, 30), f32(1, 10, 2, 20, 3, 30).shaped(3, 2)},
			nodes: []*onnx.Node{loopNode("x0 _ x1", "y0 y1", bodyOf("i c v", "c w w", nodeOf("Add", "v x2", "w", nil)))},
		},
		{name: "indexing", nodes: indexing, in: list{three, f32(5, 6, 7)}, want: list{f32(5, 6, 7)}},
		{name: "indexing past the end", nodes: indexing, in: list{three, f32(5, 6)}, err: "out of range"},
		{
			name: "a shape that is the trip's number", in: list{three, f32(5, 6, 7), i64(0)}, want: list{f32(0, 5, 11)},
			nodes: []*onnx.Node{loopNode("x0 _", "y0", bodyOf("i c", "c sum",
				nodeOf("Add", "i x2", "end", nil), nodeOf("Slice", "x1 x2 end", "part", nil), nodeOf("ReduceSum", "part", "sum", attrs{"keepdims": 0})))},
		},
		{name: "ragged rows", nodes: []*onnx.Node{loopNode("x0 _ x1", "z y0", ragged)}, in: list{three, f32(1)}, err: "cannot join"},
		{
			name: "nested", nodes: []*onnx.Node{loopNode("x0 _ x1", "y0", bodyOf("i c v", "c w", inner))},
			in: list{i64(5), f32(2)}, want: list{f32(2 + 2*(0+1+2+3+4))},
		},
	})
}

func TestConcurrentLoopsKeepTheirOwnSequences(t *testing.T) {
	m := must(loadModel(t, appendingModel()))
	var runs sync.WaitGroup
	for trips := range 8 {
		runs.Go(func() {
			out := must(m.Run(t.Context(), tensor.Map{"n": i64(int64(30 + trips)).tensor()}))
			counting(30+trips).as(tensor.Int64).expect(t, "y", out["y"], 0)
		})
	}
	runs.Wait()
}

// appendingModel gathers the numbers up to n in a sequence, one at each trip.
func appendingModel() *onnx.Model {
	body := bodyOf("i c s", "c t", nodeOf("Abs", "i", "item", nil), nodeOf("SequenceInsert", "s item", "t", nil))
	return modelOf(bodyOf("n", "y", nodeOf("SequenceEmpty", "", "s0", nil), loopNode("n _ s0", "s1", body),
		nodeOf("ConcatFromSequence", "s1", "y", attrs{"axis": 0, "new_axis": 1})))
}

func TestEndlessLoopIsCancelled(t *testing.T) {
	m := must(loadModel(t, modelOf(bodyOf("x", "y", loopNode("_ _ x", "y", bodyOf("i c v", "c w", nodeOf("Neg", "v", "w", nil)))))))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := m.Run(ctx, tensor.Map{"x": f32(1).tensor()}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
}

// The trips make 128 MiB of states and as much of queued items, and the limit is 8 MiB.
func TestLoopMemoryIsFlat(t *testing.T) {
	h := must(host.Open(t.Context(), host.Config{Limits: host.Limits{Memory: 8 << 20}}))
	defer h.Close()
	body := bodyOf("i c v queue", "c w shorter",
		nodeOf("Neg", "v", "w", nil), nodeOf("SequenceInsert", "queue w", "longer", nil), nodeOf("SequenceErase", "longer first", "shorter", nil))
	g := bodyOf("n x first", "y", nodeOf("SequenceConstruct", "x x", "start", nil), loopNode("n _ x start", "y rest", body))
	m := must(h.Load(t.Context(), "m.onnx", host.FromFS(fstest.MapFS{"m.onnx": {Data: onnxtest.Encode(modelOf(g))}})))
	x := counting(64 << 10)
	out, err := m.Run(t.Context(), tensor.Map{"n": i64(512).tensor(), "x": x.tensor(), "first": i64(0).tensor()})
	if err != nil {
		t.Fatal(err)
	}
	x.expect(t, "y", out["y"], 0)
}

func TestScan(t *testing.T) {
	sum := bodyOf("s x", "t t", nodeOf("Add", "s x", "t", nil))
	x := counting(2, 3)
	runCases(t, []opCase{
		{op: "Scan", attrs: attrs{"body": sum, "num_scan_inputs": 1}, in: list{f32(1, 1, 1), x}, want: list{f32(4, 6, 8), f32(1, 2, 3, 4, 6, 8).shaped(2, 3)}},
		{
			name: "backward along columns", op: "Scan", in: list{f32(0, 0), x}, want: list{f32(3, 12), f32(3, 3, 2, 12, 9, 5).shaped(2, 3)},
			attrs: attrs{
				"body": sum, "num_scan_inputs": 1, "scan_input_axes": []int{-1}, "scan_input_directions": []int{1},
				"scan_output_axes": []int{1}, "scan_output_directions": []int{1},
			},
		},
		{
			name: "backward over several jobs", op: "Scan", in: list{counting(5000)}, want: list{counting(5000)},
			attrs: attrs{"body": bodyOf("x", "x"), "num_scan_inputs": 1, "scan_input_directions": []int{1}, "scan_output_directions": []int{1}},
		},
		{name: "empty", op: "Scan", attrs: attrs{"body": sum, "num_scan_inputs": 1}, in: list{f32(1, 2), counting(0, 2)}, want: list{f32(1, 2), counting(0, 2)}},
		{name: "unequal", op: "Scan", attrs: attrs{"body": sum, "num_scan_inputs": 2}, in: list{f32(1, 2), f32(1)}, err: "cannot scan"},
		{
			name: "batch with lengths", op: "Scan", opset: 8, attrs: attrs{"body": sum, "num_scan_inputs": 1, "directions": []int{1}},
			in: list{i64(3, 2), f32(10, 20), x}, want: list{f32(13, 27), f32(12, 13, 13, 24, 27, 0).shaped(2, 3)},
		},
	})
}

func BenchmarkLoopThatAppends(b *testing.B) {
	m := must(sharedHost.Load(b.Context(), "m.onnx", host.FromFS(fstest.MapFS{"m.onnx": {Data: onnxtest.Encode(appendingModel())}})))
	for _, trips := range []int64{100, 10000} {
		b.Run(fmt.Sprint(trips), func(b *testing.B) {
			for b.Loop() {
				must(m.Run(b.Context(), tensor.Map{"n": i64(trips).tensor()})).Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(trips), "ns/trip")
		})
	}
}
