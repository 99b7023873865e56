package profile

import (
	"reflect"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

// timedProduct is a run of 10 µs, with one job of 4 µs that multiplies [10×50] by [50×2].
func timedProduct(timing abi.Timing) *Run {
	matrix := func(buffer int) abi.Operand { return abi.Operand{Buffer: buffer, DType: abi.Float32, Rank: 2} }
	program := &abi.Program{Buffers: make([]abi.Buffer, 3), Nodes: []abi.Node{{
		Label: "dense", Primitive: abi.MatMul{}, Epilogue: []abi.Step{{Func: abi.Relu}},
		Inputs: []abi.Operand{matrix(0), matrix(1)}, Outputs: []abi.Operand{matrix(2)},
	}}}
	binding := []int64{
		4096, 0, 0, 2000, 0, 2048, 8, 0, 3072, 80,
		0, 10, 50, 50, 1,
		0, 50, 2, 0, 1, // one row, repeated
		0, 10, 2, 2, 1,
	}
	start := time.Now()
	return &Run{start: start, end: start.Add(10 * time.Microsecond), jobs: []JobTiming{
		{"model", "npu", program, binding, []abi.Timing{timing}, start, start.Add(4 * time.Microsecond)},
	}}
}

func TestRowsHaveTheMedianAndItsRates(t *testing.T) {
	var s Summary
	for _, end := range []time.Duration{3500, 2000, 1500} {
		s.Add(timedProduct(abi.Timing{Start: 1000, End: end}))
	}
	want := []Row{
		{Device: "host", Op: "outside kernels", Calls: 1, Milliseconds: 0.009},
		{"npu", "MatMul+relu", "[10×50] [50×2] → [10×2]", "dense", 1, 0.001, 2, 2.088},
	}
	if got := s.Rows(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAJobWithoutBelievableTimingsIsOneRow(t *testing.T) {
	for _, timing := range []abi.Timing{{}, {Start: -5, End: 5}, {Start: 9, End: 5}, {End: time.Hour}} {
		var s Summary
		s.Add(timedProduct(timing))
		if got, want := s.Rows()[1], (Row{"npu", "job model", "", "model", 1, 0.004, 0.5, 0.522}); got != want {
			t.Errorf("with %v, got %+v, want %+v", timing, got, want)
		}
	}
}
