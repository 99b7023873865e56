package host_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// smallModels are jobs to build plans of. Their tensors are float32 matrices.
func smallModels() map[string]host.ModelConfig {
	models := map[string]host.ModelConfig{}
	add := func(name string, build func(g *graph.Graph, input func(string) graph.Value)) {
		g := graph.New()
		build(g, func(name string) graph.Value { return g.Input(name, tensor.Float32, graph.Any, graph.Any) })
		models[name] = host.ModelConfig{Graph: g}
	}
	add("double", func(g *graph.Graph, in func(string) graph.Value) {
		x := in("x")
		g.Output("y", x.Add(x))
	})
	add("add", func(g *graph.Graph, in func(string) graph.Value) { g.Output("y", in("x").Add(in("z"))) })
	add("both", func(g *graph.Graph, in func(string) graph.Value) {
		x := in("x")
		g.Output("negated", x.Apply("Neg"))
		g.Output("squared", x.Mul(x))
	})
	add("scaleByWidthOf", func(g *graph.Graph, in func(string) graph.Value) {
		width := g.Op("Shape", graph.Attributes{"start": 1}, in("z"))
		g.Output("y", in("x").Mul(width.Cast(tensor.Float32)))
	})
	add("flatten", func(g *graph.Graph, in func(string) graph.Value) { g.Output("y", in("x").Reshape(1, graph.Any)) })
	add("columnSums", func(g *graph.Graph, in func(string) graph.Value) { g.Output("y", in("x").Sum(0).Squeeze(0)) })
	add("gram", func(g *graph.Graph, in func(string) graph.Value) {
		x := in("x")
		g.Output("y", x.MatMul(x.Transpose()))
	})
	models["toInts"] = host.ModelConfig{Graph: mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Cast(tensor.Int64) }, graph.Any, graph.Any)}
	models["oneRow"] = host.ModelConfig{Graph: doubling(1, 2)}
	return models
}

// planned parses jobs such as "add x=a z=b -> y=c".
func planned(outputs string, jobs ...string) host.PlanConfig {
	plan := host.PlanConfig{Outputs: strings.Fields(outputs)}
	for _, text := range jobs {
		words := strings.Fields(text)
		job := host.JobConfig{Model: words[0], In: map[string]string{}, Out: map[string]string{}}
		side := job.In
		for _, word := range words[1:] {
			if own, plans, ok := strings.Cut(word, "="); ok {
				side[own] = plans
			} else {
				side = job.Out
			}
		}
		plan.Jobs = append(plan.Jobs, job)
	}
	return plan
}

func TestKeepAndFreeSets(t *testing.T) {
	h := openHost(t, host.Config{Models: smallModels(), Debug: host.Debug{Poison: true}})
	for name, c := range map[string]struct {
		plan host.PlanConfig
		sets []string
		want []float32
	}{
		"skip connection": {
			planned("d", "double -> y=a", "double x=a -> y=b", "double x=b -> y=c", "add x=c z=a -> y=d"),
			[]string{"keep [a] free []", "keep [a b] free []", "keep [a c] free [b]", "keep [d] free [a c]"},
			[]float32{10, 20},
		},
		"unread output": {
			planned("y", "both", "double x=negated"),
			[]string{"keep [negated] free [squared]", "keep [y] free [negated]"},
			[]float32{-2, -4},
		},
		"a later job reads only the shape": {
			planned("c", "double -> y=a", "double x=a -> y=b", "scaleByWidthOf x=b z=a -> y=c"),
			[]string{"keep [a] free []", "keep [b] free [a]", "keep [c] free [b]"},
			[]float32{8, 16},
		},
		"a view keeps its base": {
			planned("c", "double -> y=a", "flatten x=a -> y=b", "double x=b -> y=c"),
			[]string{"keep [a] free []", "keep [a b] free []", "keep [c] free [a b]"},
			[]float32{4, 8},
		},
		"the caller's input is kept and never freed": {
			planned("b", "double -> y=a", "add z=a -> y=b"),
			[]string{"keep [x a] free []", "keep [b] free [a]"},
			[]float32{3, 6},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, in := must(h.LoadPlan(t.Context(), c.plan)), tensor.Map{"x": floats([]float32{1, 2}, 1, 2)}
			var sets []string
			for _, job := range must(m.Plan(t.Context(), in)).Jobs {
				sets = append(sets, fmt.Sprintf("keep %v free %v", job.Keep, job.Free))
			}
			if !slices.Equal(sets, c.sets) {
				t.Errorf("got the sets\n%q, want\n%q", sets, c.sets)
			}
			wantFloats(t, runModel(t, m, in)[c.plan.Outputs[0]], c.want...)
		})
	}
}

// chain returns a plan that applies a model from x to y, count times over.
func chain(model string, count int) host.PlanConfig {
	jobs := make([]string, count)
	for i := range jobs {
		jobs[i] = fmt.Sprintf("%s x=t%d -> y=t%d", model, i, i+1)
	}
	return planned("", jobs...)
}

func TestChainedJobsReuseMemory(t *testing.T) {
	const side, bytes = 16, 4 * 16 * 16
	for _, c := range []struct {
		model   string
		debug   host.Debug
		buffers int
	}{{"double", host.Debug{}, 1}, {"gram", host.Debug{}, 2}, {"double", host.Debug{NoGC: true}, 11}} {
		h := openHost(t, host.Config{Models: smallModels(), Debug: c.debug})
		m := must(h.LoadPlan(t.Context(), chain(c.model, 12))) // more than a ring holds
		in := tensor.Map{"t0": floats(slices.Repeat([]float32{1.0 / side}, side*side), side, side)}
		if p := must(m.Plan(t.Context(), in)); p.PeakBytes != c.buffers*bytes || p.NoGCBytes != 11*bytes || p.OutputBytes != bytes {
			t.Errorf("%s with %+v: got a peak of %d of %d, want %d buffers", c.model, c.debug, p.PeakBytes, p.NoGCBytes, c.buffers)
		}
		want := map[string]float32{"double": 4096.0 / side, "gram": 1.0 / side}[c.model]
		wantFloats(t, runModel(t, m, in)["t12"], slices.Repeat([]float32{want}, side*side)...)
	}
}

func TestWiringMistakesAreReportedAtLoad(t *testing.T) {
	h := openHost(t, host.Config{Models: smallModels()})
	unbatched := planned("", "double")
	unbatched.Unbatched = []string{"w"}
	for _, c := range []struct {
		plan host.PlanConfig
		want []string
	}{
		{planned("", "double -> y=a", "double w=a"), []string{"job 2:double", `no input "w"`, `["x"]`}},
		{planned("", "double -> w=a", "add"), []string{"job 1:double", `no output "w"`}},
		{planned("", "double", "add"), []string{"job 2:add", `"y"`, "job 1:double"}},
		{planned("q", "double"), []string{`no job produces the output "q"`}},
		{planned("", "toInts -> y=a", "double x=a"), []string{"job 2:double", `"x"`, `"a" is int64`}},
		{planned("", "columnSums -> y=a", "double x=a"), []string{"job 2:double", "float32[?, ?]", `"a" is float32[`}},
		{planned("", "double -> y=a", "absent x=a"), []string{"job 2:absent"}},
		{unbatched, []string{"unbatched", `"w"`}},
	} {
		_, err := h.LoadPlan(t.Context(), c.plan)
		wantError(t, err, c.want...)
	}
}

func TestJobsOnSeveralDevices(t *testing.T) {
	models := smallModels()
	models["far"] = host.ModelConfig{Graph: models["gram"].Graph, Device: "other"}
	h := openHost(t, host.Config{Models: models, Devices: map[string]host.DeviceConfig{"other": testDevice(t, "reference")}})
	m := must(h.LoadPlan(t.Context(), planned("", "double -> y=a", "far x=a -> y=b", "far x=b -> y=c", "add x=c z=a")))
	in := tensor.Map{"x": floats([]float32{1, 0, 0, 1}, 2, 2)}
	wantFloats(t, runModel(t, m, in)["y"], 18, 0, 0, 18)
	arenas := map[string]int{}
	for _, b := range must(m.Plan(t.Context(), in)).Buffers {
		arenas[b.Arena]++
	}
	if arenas["shared"] != 2 || arenas["other"] != 1 {
		t.Errorf("got buffers in %v, want only a and c to be shared", arenas)
	}
}
