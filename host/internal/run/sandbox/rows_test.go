package sandbox_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestOnlyAnOpThatDeclaresItsRowsIndependentIsSplit(t *testing.T) {
	split, whole := []float32{2, 0, 6, 0}, []float32{2, 0, 0, 0} // the op doubles only the first element
	for _, c := range []struct {
		x, y, promise string
		want          []float32
	}{
		{"[n, m]", "[n, m]", "independent n", split},
		{"[...]", "[...]", "independent ...", split},
		{"[n, m]", "[n, m]", "", whole},
		{"[n, m]", "[n, m]", "independent m", whole},
		{"[n, m]", "[?, m]", "independent n", whole},
		{"[n, m]", "", "independent n", whole},
		{"[2, 1]", "[2, 1]", "", split}, // it takes no other batch
	} {
		signature := "input x float32" + c.x + "\noutput y float32" + c.y + "\n" + c.promise
		t.Run(signature, func(t *testing.T) {
			h := open(t, host.OpConfig{Wasm: module{signature: signature, run: doubleFirst}.file(t)})
			m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: 2, Jobs: []host.JobConfig{{Op: "subject"}}}))
			in := tensor.Map{"x": must(tensor.From([]float32{1, 2, 3, 4}, 4, 1))}
			want(t, run(t, m, in)["y"], c.want...)
			if reason := must(m.Plan(t.Context(), in)).Unsplit; strings.Contains(reason, "subject") != slices.Equal(c.want, whole) {
				t.Errorf("the plan's reason not to split is %q", reason)
			}
		})
	}
}

func TestAPromiseMustNameAnAxis(t *testing.T) {
	for _, promise := range []string{"independent m", "independent ...", "padding n mask"} {
		signature := "input x float32[n]\noutput y float32[n]\n" + promise
		_, err := open(t, host.OpConfig{Wasm: module{signature: signature, run: doubleFirst}.file(t)}).Load(t.Context(), "subject")
		wantError(t, err, "its signature declares")
	}
}

// A job that takes one size of batch may write that size as a number, in any later shape.
func TestTheBatchIsFollowedThroughAJobOfFixedBatch(t *testing.T) {
	for _, slice := range []int{1, 2} {
		fixed := graph.New()
		fixed.Output("flat", fixed.Input("in", tensor.Float32, slice, 3).Sum(1).Reshape(slice))
		loose := graph.New()
		loose.Output("in", loose.Input("rows", tensor.Float32, graph.Any, 3).Apply("Neg"))
		h := open(t, host.OpConfig{Wasm: module{run: doubleFirst}.file(t)}, func(c *host.Config) {
			c.Models = map[string]host.ModelConfig{"loose": {Graph: loose}, "fixed": {Graph: fixed}}
		})
		m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: slice, Jobs: []host.JobConfig{
			{Model: "loose"}, {Model: "fixed"}, {Op: "subject", In: map[string]string{"x": "flat"}},
		}}))
		y := run(t, m, tensor.Map{"rows": must(tensor.From(repeated(1, 12), 4, 3))})["y"]
		want(t, y, slices.Repeat([]float32{-6, 0}[:slice], 4/slice)...)
	}
}

func TestTheBatchIsFollowedFromAnOpThatChoosesItIntoOneThatFixesIt(t *testing.T) {
	shaped := func(x, y string) host.OpConfig {
		return host.OpConfig{Wasm: module{signature: "input x float32" + x + "\noutput y float32" + y, run: doubleFirst}.file(t)}
	}
	h := open(t, shaped("[n]", "[?]"), func(c *host.Config) { c.Ops["fixed"] = shaped("[1]", "[1]") })
	m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: 1, Jobs: []host.JobConfig{
		{Op: "subject", Out: map[string]string{"y": "between"}}, {Op: "fixed", In: map[string]string{"x": "between"}},
	}}))
	want(t, run(t, m, x(1, 2))["y"], float32(4), 8)
}
