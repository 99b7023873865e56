package main

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestWarmRunIsOneGraphAndOneWait(t *testing.T) {
	r := newDoubleRig(t, nil, nil)
	model := r.load(transformer())
	for seed := range 2 {
		model.agree(text(seed, 1, 5), tolerance)
	}
	r.calls()
	model.agree(text(2, 1, 5), tolerance)

	// Polling and then sleeping on the one event are one wait.
	var names []string
	for _, call := range r.calls() {
		name, _, _ := strings.Cut(call, " ")
		if name != "cuEventQuery" && name != "cuEventSynchronize" {
			names = append(names, name)
		} else if names[len(names)-1] != "wait" {
			names = append(names, "wait")
		}
	}
	const up, down = "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"
	if want := []string{up, up, "cuGraphLaunch", down, down, down, "cuEventRecord", "wait"}; !slices.Equal(names, want) {
		t.Errorf("a warm run made the calls %q, want %q", names, want)
	}
}

func TestRunsWithoutGraphs(t *testing.T) {
	for name, c := range map[string]struct{ options, env settings }{
		"switched off":         {options: settings{"graphs": "false"}},
		"cannot be captured":   {env: settings{"FAIL": "cuStreamBeginCapture_v2:1:801"}},
		"cannot be made ready": {env: settings{"FAIL": "cuGraphInstantiateWithFlags:1:2"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDoubleRig(t, c.options, c.env)
			model := r.load(resNet())
			for seed := range 3 {
				model.agree(picture(seed, 1, 8), tolerance)
			}
			if launched := r.calls().only("cuGraphLaunch"); len(launched) > 0 {
				t.Errorf("a graph was launched: %q", launched)
			}
		})
	}
}

// doubler has two kernels, so that it is worth a graph.
func doubler() *graph.Graph {
	g := graph.New()
	x := g.Input("x", tensor.Float32, graph.Any)
	g.Output("sum", x.Add(x))
	g.Output("negative", x.Apply("Neg"))
	return g
}

func vector(seed, length int) tensor.Map { return tensor.Map{"x": noise(seed, 1, length)} }

func TestOldShapesAreForgotten(t *testing.T) {
	r := newDoubleRig(t, nil, nil)
	model := r.load(doubler())
	const shapes = 70
	for i := range 2*shapes + 2 {
		model.agree(vector(i, shapes-i/2%shapes), 0)
	}
	log := r.calls()
	if made, freed := len(log.only("cuGraphInstantiate")), len(log.only("cuGraphExecDestroy")); made != shapes+1 || made-freed != 64 {
		t.Errorf("%d graphs were made and %d freed, want %d made and 64 kept", made, freed, shapes+1)
	}
}

// Three tensors of this many floats cannot all lie between two multiples of 2 MiB.
const acrossPins = 200_000

func TestTransfersAreDirectOrStaged(t *testing.T) {
	for name, env := range map[string]settings{"direct": nil, "staged": {"REFUSE_REGISTER": "1"}} {
		t.Run(name, func(t *testing.T) {
			r := newDoubleRig(t, nil, env)
			model := r.load(doubler())
			model.agree(vector(0, acrossPins), 0)
			log := r.calls()
			log.mustHave(t, "cuMemHostRegister")
			staged := slices.ContainsFunc(log.only("cuMemHostAlloc "), func(call string) bool {
				return must(strconv.Atoi(strings.Fields(call)[1])) >= 4*acrossPins
			})
			if staged != (name == "staged") || len(log.only("hidden wait")) > 0 {
				t.Errorf("the transfers were not %s: %q", name, log.only("cuMem", "hidden"))
			}
		})
	}
}

// The host gives freed pages back to the OS once it has been idle for a second or two.
func TestPagesThatTheHostDiscardedAreRegisteredAgain(t *testing.T) {
	r := newRig(t, nil, nil)
	model := r.load(doubler())
	for seed := range 10 {
		inputs := vector(seed, acrossPins)
		model.agree(inputs, 0)
		inputs["x"].(*tensor.Tensor).Release()
		if realGPU && seed == 1 || !realGPU && len(r.calls().only("cuMemHostUnregister")) > 0 && seed > 0 {
			return
		}
		time.Sleep(2500 * time.Millisecond)
	}
	t.Error("no registration was ever renewed")
}

// A model of one node needs mirrors, and no arena.
func TestAnIdleStreamWithNoArenaFreesItsWorkspace(t *testing.T) {
	t.Parallel()
	r, g := newDoubleRig(t, nil, nil), graph.New()
	g.Output("y", g.Input("x", tensor.Float32, graph.Any).Apply("Neg"))
	r.load(g).agree(vector(1, 8), 0)
	for start := time.Now(); len(r.calls().only("cuMemFree_v2")) == 0; time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 15*time.Second {
			t.Fatal("nothing was freed")
		}
	}
}

func TestWeightsAreUploadedOnce(t *testing.T) {
	r, n := newDoubleRig(t, nil, nil), newNetwork()
	// Both jobs, on either side of one that the CPU runs, use the same weights.
	weights := n.weights(36, 36, 36)
	x := n.Input("x", tensor.Float32, graph.Any, 36).MatMul(weights)
	n.Output("y", x.Apply("Atan").MatMul(weights).Apply("Softmax"))
	model := r.load(n.Graph)
	for seed := range 3 {
		inputs := tensor.Map{"x": noise(seed, 1, 2+seed, 36)}
		got, want := take(must(model.gpu.Run(t.Context(), inputs))["y"]), take(must(model.cpu.Run(t.Context(), inputs))["y"])
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return max(a-b, b-a) < tolerance }) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if uploads := r.calls().only("cuMemcpyHtoDAsync_v2 " + strconv.Itoa(4*36*36)); len(uploads) != 1 {
		t.Errorf("the weights were uploaded %d times", len(uploads))
	}
}

func TestStreamsHaveTheirPriorities(t *testing.T) {
	r := newDoubleRig(t, nil, nil)
	model := r.load(doubler())
	last := map[host.Priority]int{}
	for _, priority := range []host.Priority{host.Low, host.Normal, host.High} {
		model.agree(vector(0, 3), 0, host.WithPriority(priority))
		made := r.calls().only("cuStreamCreateWithPriority ")
		last[priority] = must(strconv.Atoi(strings.Fields(made[len(made)-1])[1]))
	}
	if last[host.High] >= last[host.Normal] || last[host.Normal] >= last[host.Low] {
		t.Errorf("CUDA's priorities, of which lower is more urgent, are %v", last)
	}
}

// inParallel runs a model from several goroutines, at shapes that make streams allocate and
// capture beside each other.
func (p pair) inParallel() {
	var callers sync.WaitGroup
	for caller := range 3 {
		callers.Go(func() {
			for run := range 4 {
				p.agree(text(10*caller+run, 1, 3+caller+run/3), tolerance)
			}
		})
	}
	callers.Wait()
}

func TestConcurrentRuns(t *testing.T) { newRig(t, nil, nil).load(transformer()).inParallel() }
