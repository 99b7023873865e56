package host_test

import (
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

func TestWhatCannotBeSplitOrJoinedIsNamed(t *testing.T) {
	models := smallModels()
	models["rows"] = host.ModelConfig{Graph: mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Apply("SplitToSequence") }, graph.Any, 3)}
	h := openHost(t, host.Config{Models: models})
	for _, c := range []struct {
		job  string
		in   tensor.Map
		want []string
	}{
		{"flatten -> y=flat", tensor.Map{"x": noise(0, 8, 3)}, []string{`"flat" cannot be joined`, "float32[1, 12]"}},
		// Its length is that of a slice, but only by chance.
		{"columnSums -> y=sums", tensor.Map{"x": noise(0, 8, 4)}, []string{`"sums" cannot be joined`}},
		{"gram -> y=pairs", tensor.Map{"x": noise(0, 6, 3)}, []string{`"pairs" cannot be joined`, "float32[2, 4]", "float32[2, 2]"}},
		{"rows -> y=list", tensor.Map{"x": noise(0, 8, 3)}, []string{`"list" cannot be joined`, "a sequence of 4"}},
		{"add", tensor.Map{"x": noise(0, 8, 3), "z": noise(0, 1, 3)}, []string{`"x" has 8 rows and "z" has 1`, "unbatched"}},
	} {
		_, err := must(h.LoadPlan(t.Context(), inSlices(4, planned("", c.job)))).Run(t.Context(), c.in)
		wantError(t, err, c.want...)
	}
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
