package sandbox_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestOnlyTheBatchIsJoinedAfterAnOp(t *testing.T) {
	two := join(makeOutput(1, 1, 2), []byte{drop})
	// firstAxis makes y as long as the first axis of x.
	firstAxis := join(getX, i32(1), i32(1), i32(1), field(8), i32(1), i32(0), []byte{call, outputImport, drop})
	turn := graph.New()
	turn.Output("turned", turn.Input("in", tensor.Float32, graph.Any, graph.Any).Transpose())
	before := host.JobConfig{Model: "turn", In: map[string]string{"in": "x"}}
	after := host.JobConfig{Model: "turn", In: map[string]string{"in": "y"}}
	op, opOfTurned := host.JobConfig{Op: "subject"}, host.JobConfig{Op: "subject", In: map[string]string{"x": "turned"}}
	for _, c := range []struct {
		x, y  string
		run   []byte
		jobs  []host.JobConfig
		slice int // the rows of a slice, and the columns of x
		joins bool
	}{
		{"[n, ?]", "[n]", firstAxis, nil, 2, true},
		{"[n, ?]", "[?]", firstAxis, nil, 2, true},
		{"[n, ?]", "[?]", firstAxis, nil, 1, true},
		{"[n, ?]", "[n*2 - n]", firstAxis, nil, 2, true},
		{"[..., n]", "[...]", firstAxis, nil, 2, true},
		{"[2, ?]", "[2]", two, []host.JobConfig{before, opOfTurned}, 2, false},
		{"[2, ?]", "[2]", two, nil, 2, true},
		{"[?, ?]", "[2]", two, nil, 2, false},
		{"[n, m]", "[m]", two, nil, 2, false},
		{"[n, ...]", "[...]", two, nil, 2, false},
		{"[n, ?]", "[n/4 + 2]", two, nil, 2, false},
		{"[n, ?]", "[?]", two, nil, 2, false},
		{"[n, ?]", "[k]", two, nil, 2, false},
		{"", "", two, nil, 2, false},
		{"[n, ?]", "[n]", firstAxis, []host.JobConfig{before, opOfTurned}, 1, false},
		{"[...]", "[...]", doubleFirst, []host.JobConfig{op, after}, 1, false},
		{"[...]", "[...]", doubleFirst, []host.JobConfig{before, opOfTurned, {Model: "turn", In: after.In, Out: map[string]string{"turned": "back"}}}, 2, true},
	} {
		signature := "input x float32" + c.x + "\noutput y float32" + c.y
		h := open(t, host.OpConfig{Wasm: module{signature: signature, run: c.run}.file(t)}, func(c *host.Config) {
			c.Models = map[string]host.ModelConfig{"turn": {Graph: turn}}
		})
		if c.jobs == nil {
			c.jobs = []host.JobConfig{op}
		}
		m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: c.slice, Jobs: c.jobs}))
		outputs, err := m.Run(t.Context(), tensor.Map{"x": must(tensor.Zeros(tensor.Float32, 6, c.slice))})
		if (err == nil) != c.joins {
			t.Errorf("x%s to y%s in %d jobs gives %v and the error %v", c.x, c.y, len(c.jobs), outputs, err)
		} else if !c.joins {
			wantError(t, err, "cannot be joined", "is not the batch")
		}
		h.Close()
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

func TestAnOpThatFailsOnAShortSliceStillJoinsAndIsTriedOnce(t *testing.T) {
	onlyTwo := join(getX, field(12), i32(2), []byte{i32LessSigned, ifTrue, noResult, unreachable, end}, doubleFirst)
	h := open(t, host.OpConfig{Wasm: module{signature: "input x float32[n]\noutput y float32[?]", run: onlyTwo}.file(t)})
	m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: 2, Jobs: []host.JobConfig{{Op: "subject"}}}))
	for range 3 {
		want(t, run(t, m, x(1, 0, 3, 0))["y"], float32(2), 0, 6, 0)
	}
	if restarts := stats(h).Restarts; restarts != 1 {
		t.Errorf("the op trapped %d times", restarts)
	}
}
