package host_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func inSlices(rows int, plan host.PlanConfig, unbatched ...string) host.PlanConfig {
	plan.MicroBatch, plan.Unbatched = rows, unbatched
	return plan
}

func TestMicroBatchesGiveTheUnsplitAnswer(t *testing.T) {
	h := openHost(t, host.Config{Models: smallModels(), Debug: host.Debug{Poison: true}})
	plan := planned("y squared x", "both", "double x=negated -> y=a", "add x=a")
	whole, split := must(h.LoadPlan(t.Context(), plan)), must(h.LoadPlan(t.Context(), inSlices(4, plan, "z")))
	for _, rows := range []int{0, 1, 4, 5, 8, 11} {
		in := tensor.Map{"x": noise(rows, rows, 3), "z": noise(1, 1, 3)}
		got, want := runModel(t, split, in), runModel(t, whole, in)
		for name := range want {
			wantClose(t, got.Tensor(name), want.Tensor(name))
		}
	}
	in := tensor.Map{"x": noise(0, 400, 16), "z": noise(1, 1, 16)}
	if p := must(split.Plan(t.Context(), in)); p.MicroBatches != 100 || 100*p.PeakBytes != must(whole.Plan(t.Context(), in)).PeakBytes {
		t.Errorf("got %d slices and a peak of %d, want 100 and a hundredth of the unsplit one", p.MicroBatches, p.PeakBytes)
	}
}

func TestMicroBatchesFeedAModelOfFixedBatch(t *testing.T) {
	m := must(openHost(t, host.Config{Models: smallModels()}).LoadPlan(t.Context(), inSlices(1, planned("", "oneRow"))))
	wantFloats(t, runModel(t, m, tensor.Map{"x": floats([]float32{1, 2, 3, 4, 5, 6}, 3, 2)})["y"], 2, 4, 6, 8, 10, 12)
}

func TestWhatMayMixRowsRunsWholeAndIsNamed(t *testing.T) {
	type build = func(g *graph.Graph, x graph.Value) graph.Value
	for node, f := range map[string]build{
		"DynamicQuantizeLinear": func(g *graph.Graph, x graph.Value) graph.Value {
			return g.Op("DequantizeLinear", nil, g.Ops("DynamicQuantizeLinear", 3, nil, x)...)
		},
		"ReduceMean": func(_ *graph.Graph, x graph.Value) graph.Value { return x.Sub(x.Mean(0)) },
		"Softmax": func(g *graph.Graph, x graph.Value) graph.Value {
			return g.Op("Softmax", graph.Attributes{"axis": 0}, x)
		},
		"CumSum":    func(g *graph.Graph, x graph.Value) graph.Value { return x.Apply("CumSum", g.Ints(0).Squeeze(0)) },
		"MatMul":    func(_ *graph.Graph, x graph.Value) graph.Value { return x.MatMul(x.Transpose()).MatMul(x) },
		"Reshape":   func(_ *graph.Graph, x graph.Value) graph.Value { return x.Transpose().Reshape(graph.Any, 4) },
		"Transpose": func(_ *graph.Graph, x graph.Value) graph.Value { return x.Transpose() },
		"Trilu":     func(_ *graph.Graph, x graph.Value) graph.Value { return x.Apply("Trilu") },
		"Size":      func(_ *graph.Graph, x graph.Value) graph.Value { return x.Div(x.Apply("Size").Cast(tensor.Float32)) },
		"Flatten": func(g *graph.Graph, x graph.Value) graph.Value { // 0 for the first half of the rows, and 1 for the rest
			half := x.Apply("Shape").Apply("Gather", g.Ints(0)).Div(g.Ints(2))
			return g.Op("Flatten", graph.Attributes{"axis": 2}, g.Constant(floats([]float32{0, 1}, 2, 1)).Apply("Expand", half))
		},
		"Slice": func(g *graph.Graph, x graph.Value) graph.Value {
			return x.Apply("Slice", g.Ints(-1), g.Ints(-100), g.Ints(0), g.Ints(-1))
		},
	} {
		t.Run(node, func(t *testing.T) {
			var log strings.Builder
			h := openHost(t, host.Config{
				Models: map[string]host.ModelConfig{"m": {Graph: mapping(f, graph.Any, 4)}},
				Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})),
			})
			whole, split := must(h.LoadPlan(t.Context(), planned("", "m"))), must(h.LoadPlan(t.Context(), inSlices(4, planned("", "m"))))
			in := tensor.Map{"x": noise(0, 8, 4)}
			wantClose(t, runModel(t, split, in).Tensor("y"), runModel(t, whole, in).Tensor("y"))
			if !strings.Contains(log.String(), node) {
				t.Errorf("the log does not name the node: %s", &log)
			}
			if p := must(split.Plan(t.Context(), in)); p.MicroBatches != 1 || !strings.Contains(p.Unsplit, node) {
				t.Errorf("the plan has %d slices, because %q", p.MicroBatches, p.Unsplit)
			}
		})
	}
}

func TestRowsAreFollowedThroughReshapesAndTransposes(t *testing.T) {
	heads := mapping(func(_ *graph.Graph, x graph.Value) graph.Value {
		x = x.Reshape(graph.Any, 2, 3).Transpose(1, 0, 2).Reshape(graph.Any, 3).Apply("Softmax")
		return x.Reshape(2, graph.Any, 3).Sum(0).Squeeze(0)
	}, graph.Any, 6)
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": {Graph: heads}}})
	whole, split := must(h.LoadPlan(t.Context(), planned("", "m"))), must(h.LoadPlan(t.Context(), inSlices(2, planned("", "m"))))
	in := tensor.Map{"x": noise(0, 5, 6)}
	wantClose(t, runModel(t, split, in).Tensor("y"), runModel(t, whole, in).Tensor("y"))
	if p := must(split.Plan(t.Context(), in)); p.MicroBatches != 3 {
		t.Errorf("the plan has %d slices, because %q", p.MicroBatches, p.Unsplit)
	}
}

// Random graphs reduce, reshape and transpose along any axis, so they try the proof from both sides.
func TestRandomPlansGiveOneAnswerSplitOrWhole(t *testing.T) {
	h := openHost(t, host.Config{})
	slicesSeen := map[int]int{}
	for i := range 2 * *seedCount {
		g := newRandomGraph(*firstSeed + i)
		batch := g.inputs[0].shape[0]
		if batch >= 0 {
			continue
		}
		plan, files := g.plan(2)
		whole := must(h.LoadPlan(t.Context(), plan, files))
		for _, in := range g.inputs {
			if len(in.shape) == 0 || in.shape[0] != batch {
				plan.Unbatched = append(plan.Unbatched, in.name)
			}
		}
		plan.MicroBatch = 2
		split, inputs := must(h.LoadPlan(t.Context(), plan, files)), g.sample([freeSizes]int{5, 5, 6})
		want := runModel(t, whole, inputs)
		for name, got := range runModel(t, split, inputs) {
			if problem := difference(got.(*tensor.Tensor), want.Tensor(name)); problem != "" {
				t.Fatalf("seed %d: %s %s\n%v", *firstSeed+i, name, problem, g)
			}
		}
		slicesSeen[must(split.Plan(t.Context(), inputs)).MicroBatches]++
		whole.Close()
		split.Close()
	}
	if least := *seedCount / 20; slicesSeen[1] < least || slicesSeen[3] < least {
		t.Errorf("%d plans ran whole and %d were split, want at least %d of each", slicesSeen[1], slicesSeen[3], least)
	}
}

func TestInputsOfDifferentRowsAreNotSplit(t *testing.T) {
	m := must(openHost(t, host.Config{Models: smallModels()}).LoadPlan(t.Context(), inSlices(4, planned("", "add"))))
	_, err := m.Run(t.Context(), tensor.Map{"x": noise(0, 8, 3), "z": noise(0, 1, 3)})
	wantError(t, err, `"x" has 8 rows and "z" has 1`, "unbatched")
}

// Each run holds its joined output while it waits for room for the next slice.
func TestConcurrentSplitRunsThatEachFitAllSucceed(t *testing.T) {
	h := openHost(t, host.Config{
		Models: smallModels(), Limits: host.Limits{Memory: 100 * kib},
		Devices: map[string]host.DeviceConfig{"cpu": testDevice(t, "reference")},
	})
	m, in := must(h.LoadPlan(t.Context(), inSlices(1, planned("", "double")))), tensor.Map{"x": noise(0, 15, kib)} // 60 KiB
	first := runModel(t, m, in)
	want := must(tensor.Read[float32](first["y"]))
	first.Release()
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			for range 4 {
				out, err := m.Run(t.Context(), in)
				if err != nil {
					t.Error(err)
					return
				}
				wantFloats(t, out["y"], want...)
				out.Release()
			}
		})
	}
	group.Wait()
}
