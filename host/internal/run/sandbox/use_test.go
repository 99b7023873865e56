package sandbox_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestAModuleIsATarget(t *testing.T) {
	h, path := must(host.Open(t.Context(), host.Config{})), module{run: doubleFirst}.file(t)
	defer h.Close()
	m := must(h.Load(t.Context(), path))
	want(t, run(t, m, x(21))["y"], float32(42))
	calls := h.Stats().Ops["module"].Calls
	run(t, m, x(1))
	if h.Stats().Ops["module"].Calls != calls || h.Stats().Devices["cpu"].PID != 0 {
		t.Errorf("a warm call made an RPC, or started a device: %+v", h.Stats())
	}
	if _, err := m.Run(t.Context(), tensor.Map{"x": vector[int64](1)}); !errors.Is(err, host.ErrBadInput) {
		t.Errorf("got %v", err)
	}
	embedded := fstest.MapFS{"a.wasm": {Data: must(os.ReadFile(path))}}
	want(t, run(t, must(h.Load(t.Context(), "a.wasm", host.FromFS(embedded))), x(2))["y"], float32(4))
}

func TestAnOpIsAStepOfAGraph(t *testing.T) {
	g := graph.New()
	in := g.Input("x", tensor.Float32, 2, 2)
	scaled := g.Op("subject", graph.Attributes{"scale": 10}, in.Add(in).Transpose())
	g.Output("y", g.Op("subject", nil, g.Constant(vector[float32](1))).Add(scaled).Sub(in))
	m := must(open(t, kit(t)).LoadGraph(t.Context(), g))
	want[float32](t, run(t, m, tensor.Map{"x": must(tensor.From([]float32{1, 2, 3, 4}, 2, 2))})["y"], 21, 60, 39, 78)
}

func TestAnOpServesANode(t *testing.T) {
	model := func(domain, op string, attribute *onnx.Attribute) string {
		vector := &onnx.Type{DType: tensor.Float32, Ranked: true, Shape: []onnx.Dim{{Size: -1}}}
		return writeFile(t, "model.onnx", onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21, "com.example": 1}, Graph: &onnx.Graph{
			Inputs: []onnx.ValueInfo{{Name: "x", Type: vector}}, Outputs: []onnx.ValueInfo{{Name: "y", Type: vector}},
			Nodes: []*onnx.Node{
				{Op: "Neg", Inputs: []string{"x"}, Outputs: []string{"a"}},
				{Domain: domain, Op: op, Inputs: []string{"a"}, Outputs: []string{"b"}, Attributes: []*onnx.Attribute{attribute}},
				{Op: "Add", Inputs: []string{"b", "x"}, Outputs: []string{"y"}},
			},
		}}))
	}
	scale := &onnx.Attribute{Name: "scale", Value: float32(5)}
	for key, domain := range map[string]string{"com.example::Scale": "com.example", "Scale": "", "ai.onnx::Scale": ""} {
		config := kit(t)
		config.ONNX = key
		h := open(t, config)
		want[float32](t, run(t, must(h.Load(t.Context(), model(domain, "Scale", scale))), x(1, 2))["y"], -4, -8)
		for cause, path := range map[string]string{
			"attribute other":      model(domain, "Scale", &onnx.Attribute{Name: "other", Value: int64(1)}),
			"of the kind float":    model(domain, "Scale", &onnx.Attribute{Name: "scale", Value: "five"}),
			"operator subject":     model("", "subject", scale),
			"operator secret.wasm": model("", "secret.wasm", scale),
		} {
			_, err := h.Load(t.Context(), path)
			wantError(t, err, cause)
		}
	}
}

func TestAttributesStringsAndLogs(t *testing.T) {
	var log strings.Builder
	h := open(t, kit(t), func(c *host.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	want(t, run(t, load(t, h, "do", "list", "list", []int{1, -1 << 60}), x())["notes"], fmt.Sprint([]int{1, -1 << 60}))
	long := strings.Repeat("é", 3<<20) // more than any mailbox holds
	words := load(t, h, "do", "words")
	for _, last := range []string{long, "z"} {
		want(t, run(t, words, tensor.Map{"x": vector[float32](), "text": vector("a \x00木", "", last)})["notes"], "a", "\x00木", "", last)
	}
	run(t, load(t, h, "do", "log"), x(1, 2))
	h.Close()
	wantError(t, errors.New(log.String()), `op=subject line="logged 2"`, "line=printed")
}

func TestAPlanOfOpsInSlices(t *testing.T) {
	negate := graph.New()
	negate.Output("b", negate.Input("a", tensor.Float32, graph.Any, graph.Any).Apply("Neg"))
	h := open(t, kit(t), func(c *host.Config) {
		c.Models, c.Limits.Memory = map[string]host.ModelConfig{"negate": {Graph: negate}}, 256<<20
	})
	m := must(h.LoadPlan(t.Context(), host.PlanConfig{MicroBatch: 2, Outputs: []string{"y"}, Jobs: []host.JobConfig{
		{Op: "subject", Out: map[string]string{"y": "a", "notes": "unused"}},
		{Model: "negate"},
		{Op: "subject", In: map[string]string{"x": "b"}, Attrs: map[string]any{"scale": 0.25}},
	}}))
	for _, width := range []int{3, large, 1 << 16} {
		in, expected := make([]float32, 5*width), make([]float32, 5*width)
		for i := range in {
			in[i], expected[i] = float32(i), float32(-i)/2
		}
		want(t, run(t, m, tensor.Map{"x": must(tensor.From(in, 5, width))})["y"], expected...)
	}

	var got []string
	for _, job := range must(m.Plan(t.Context(), tensor.Map{"x": must(tensor.Zeros(tensor.Float32, 2, 3))})).Jobs {
		got = append(got, fmt.Sprintf("%s on %s: %s, keep %v, free %v", job.Name, job.Device, job.Steps[0].Op, job.Keep, job.Free))
	}
	if expected := []string{
		"1:subject on sandbox: copy in, keep [a], free [unused]",
		"2:negate on cpu: neg, keep [b], free [a]",
		"3:subject on sandbox: copy in, keep [y], free [b notes]",
	}; !slices.Equal(got, expected) {
		t.Errorf("got the plan\n%s", strings.Join(got, "\n"))
	}
}

func TestOutputsCountAgainstTheMemoryLimit(t *testing.T) {
	config := host.OpConfig{Wasm: module{signature: "input x float32[n]\noutput y float32[n*1000000]", run: forever}.file(t)}
	_, err := load(t, open(t, config, func(c *host.Config) { c.Limits.Memory = 1 << 20 })).Run(t.Context(), x(1))
	if _, ok := errors.AsType[*host.MemoryError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestTensorsDoNotCountAgainstTheOpsMemory(t *testing.T) {
	config := kit(t)
	config.Memory = 48 << 20
	want(t, run(t, load(t, open(t, config), "do", "litter"), x(repeated(1, 16<<20)...))["y"], repeated(2, 16<<20)...)
}

func TestThePoolIsBounded(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: doubleFirst}.file(t), Sandboxes: 3})
	m := load(t, h)
	var callers sync.WaitGroup
	for caller := range 12 {
		callers.Go(func() {
			for i := range 50 {
				outputs, err := m.Run(t.Context(), x(float32(100*caller+i)))
				want(t, outputs["y"], float32(200*caller+2*i))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	if len(stats(h).PIDs) > 3 {
		t.Errorf("got %+v", stats(h))
	}
}

func TestADamagedCacheCostsOnlyTime(t *testing.T) {
	cache, config := t.TempDir(), host.OpConfig{Wasm: module{run: doubleFirst}.file(t)}
	t.Setenv("TENON_CACHE_DIR", cache)
	load(t, open(t, config))
	entries := must(filepath.Glob(filepath.Join(cache, "ops", "compiled", "*", "*", "*")))
	if len(entries) != 1 {
		t.Skipf("wazero's compiler left %q in the cache, so it does not run here", entries)
	}
	must(0, os.Truncate(entries[0], 40))
	want(t, run(t, load(t, open(t, config)), x(1))["y"], float32(2))
	t.Setenv("TENON_CACHE_DIR", config.Wasm) // no folder
	want(t, run(t, load(t, open(t, config)), x(1))["y"], float32(2))
}

func TestAnOpKeepsItsLimitsBesideItsOwnFile(t *testing.T) {
	file := writeFile(t, "subject.wasm", must(os.ReadFile(module{run: doubleFirst, pages: 2}.file(t))))
	h := open(t, host.OpConfig{Wasm: file, Memory: 64 << 10})
	must(h.Load(t.Context(), file))
	_, err := h.Load(t.Context(), "subject")
	wantError(t, err, "past its limit of 64 KiB")
}

func TestASandboxServesEveryPriority(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: doubleFirst}.file(t), Sandboxes: 1})
	m := load(t, h)
	first := stats(h).PIDs
	for _, priority := range []host.Priority{host.High, host.Low, host.Normal} {
		want(t, must(m.Run(t.Context(), x(1), host.WithPriority(priority)))["y"], float32(2))
	}
	if last := stats(h).PIDs; !slices.Equal(first, last) {
		t.Errorf("the processes %v were replaced by %v", first, last)
	}
}
