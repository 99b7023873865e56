package host_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/internal/report/profile"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// without is a device that lacks some primitives, and never goes back at a Repeat.
func without(t *testing.T, names ...string) host.DeviceConfig {
	rest := slices.DeleteFunc(abi.PrimitiveNames(), func(name string) bool { return slices.Contains(names, name) })
	return testDevice(t, "reference", "only", strings.Join(rest, ","))
}

// countJobs runs a model, and returns how many jobs that took on devices.
func countJobs(t *testing.T, m *host.Model, inputs tensor.Map) (tensor.Map, int) {
	var outputs tensor.Map
	record, err := profile.Record(t.Context(), func(ctx context.Context) (err error) {
		outputs, err = m.Run(ctx, inputs)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	var trace strings.Builder
	must(0, record.WriteTrace(&trace))
	return outputs, strings.Count(trace.String(), `"device":`)
}

// countingLoop adds 1 to x until it reaches the bound, and stacks each sum.
func countingLoop(t *testing.T, h *host.Host, options ...host.LoadOption) *host.Model {
	ports := func(names ...string) (list []onnx.ValueInfo) {
		for _, name := range names {
			list = append(list, onnx.ValueInfo{Name: name})
		}
		return list
	}
	body := &onnx.Graph{Inputs: ports("i", "c", "v"), Outputs: ports("more", "w", "w"), Nodes: []*onnx.Node{
		{Op: "Add", Inputs: []string{"v", "step"}, Outputs: []string{"w"}},
		{Op: "Less", Inputs: []string{"w", "bound"}, Outputs: []string{"more"}},
	}}
	loop := &onnx.Node{Op: "Loop", Inputs: []string{"", "", "x"}, Outputs: []string{"y", "all"}, Attributes: []*onnx.Attribute{{Name: "body", Value: body}}}
	model := &onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{Inputs: ports("x", "step", "bound"), Outputs: ports("y", "all"), Nodes: []*onnx.Node{loop}}}
	m, err := h.Load(t.Context(), "m.onnx", append(options, host.FromFS(fstest.MapFS{"m.onnx": {Data: onnxtest.Encode(model)}}))...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func countTo(bound int) (inputs tensor.Map, sums []float32) {
	for i := range bound {
		sums = append(sums, float32(i+1))
	}
	return tensor.Map{"x": floats([]float32{0}), "step": floats([]float32{1}), "bound": floats([]float32{float32(bound)})}, sums
}

func TestASmallLoopStaysOnADeviceThatCanRepeat(t *testing.T) {
	for name, c := range map[string]struct {
		devices     map[string]host.DeviceConfig
		device      string
		trips, jobs int
	}{
		"cpu":                   {nil, "cpu", 1000, 1},
		"cpu, for a long time":  {nil, "cpu", 10000, 3},
		"one that only counts":  {map[string]host.DeviceConfig{"cpu": without(t)}, "cpu", 20, 20},
		"an older cpu":          {map[string]host.DeviceConfig{"cpu": without(t, "Repeat", "StoreRow")}, "cpu", 20, 20},
		"an older other":        {map[string]host.DeviceConfig{"other": without(t, "Repeat", "StoreRow")}, "other", 20, 20},
		"one that lacks a node": {map[string]host.DeviceConfig{"other": without(t, "Compare")}, "other", 20, 40},
	} {
		t.Run(name, func(t *testing.T) {
			h := openHost(t, host.Config{Devices: c.devices, Debug: host.Debug{Poison: true}})
			inputs, sums := countTo(c.trips)
			outputs, jobs := countJobs(t, countingLoop(t, h, host.OnDevice(c.device)), inputs)
			wantFloats(t, outputs["y"], float32(c.trips))
			wantFloats(t, outputs["all"], sums...)
			wantFloats(t, inputs["x"], 0)
			if jobs != c.jobs {
				t.Errorf("%d trips took %d jobs, want %d", c.trips, jobs, c.jobs)
			}
		})
	}
}

func TestALoopOutlivesItsDevice(t *testing.T) {
	h := openHost(t, host.Config{})
	m := countingLoop(t, h)
	inputs, sums := countTo(100000)
	runModel(t, m, inputs)
	var killed atomic.Bool
	var runs sync.WaitGroup
	defer runs.Wait()
	defer killed.Store(true)
	runs.Go(func() {
		for last := false; !last; {
			last = killed.Load()
			outputs, err := m.Run(t.Context(), inputs)
			if err != nil {
				t.Error(err)
				return
			}
			wantFloats(t, outputs["all"], sums...)
		}
	})
	for range 2 {
		runModel(t, m, inputs)
		replaceDevice(t, h)
	}
}

func TestTheRowsOfALoopCountAgainstTheMemoryLimit(t *testing.T) {
	m := countingLoop(t, openHost(t, host.Config{Limits: host.Limits{Memory: 8 << 20}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}}))
	inputs, _ := countTo(1)
	inputs["step"] = floats([]float32{0})
	_, err := m.Run(t.Context(), inputs)
	wantError(t, err, "limit")
	inputs, sums := countTo(3)
	wantFloats(t, runModel(t, m, inputs)["all"], sums...)
}

// recurrentLayers has each cell, both directions, lengths and first states.
func recurrentLayers() *graph.Graph {
	const hidden = 6
	g := graph.New()
	x, lengths := g.Input("x", tensor.Float32, graph.Any, 3, 4), g.Input("lengths", tensor.Int32, 3)
	for i, c := range []struct {
		name, op     string
		gates, width int
		attributes   graph.Attributes
	}{
		{"rnn", "RNN", 1, 1, graph.Attributes{"direction": "reverse"}},
		{"gru", "GRU", 3, 2, graph.Attributes{"direction": "bidirectional"}},
		{"late", "GRU", 3, 2, graph.Attributes{"direction": "bidirectional", "linear_before_reset": 1}},
		{"lstm", "LSTM", 4, 2, graph.Attributes{"direction": "bidirectional"}},
	} {
		weights := func(shape ...int) graph.Value { return g.Constant(noise(i+len(shape), shape...)) }
		inputs := []graph.Value{x, weights(c.width, c.gates*hidden, 4), weights(c.width, c.gates*hidden, hidden), weights(c.width, 2*c.gates*hidden), lengths, weights(c.width, 3, hidden)}
		for j, y := range g.Ops(c.op, 2+c.gates/4, c.attributes, inputs...) {
			g.Output(c.name+strings.Repeat("+", j), y)
		}
	}
	return g
}

func TestRecurrentLayersAreOneJobOrElseRunStepByStep(t *testing.T) {
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"older": without(t, "Recurrent")}})
	m, older := loadGraph(t, h, recurrentLayers()), loadGraph(t, h, recurrentLayers(), host.OnDevice("older"))
	for _, steps := range []int{1, 3, 6} {
		in := tensor.Map{"x": noise(9, steps, 3, 4), "lengths": must(tensor.From([]int32{int32(steps), 0, int32(steps / 2)}, 3))}
		got, jobs := countJobs(t, m, in)
		want := runModel(t, older, in)
		for name := range want {
			wantClose(t, got.Tensor(name), want.Tensor(name))
		}
		if slices.ContainsFunc(must(older.Plan(t.Context(), in)).Jobs, func(job host.PlanJob) bool { return job.Device == "cpu" }) {
			t.Errorf("the older device left some of %d steps to the CPU", steps)
		}
		if jobs != 1 {
			t.Errorf("%d steps took %d jobs", steps, jobs)
		}
	}
}
