package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const mebibyte = 1 << 20

// memoryInUse is the private memory of this process and of its children, plus the
// allocated bytes of each shared segment, once.
func memoryInUse() (bytes int) {
	pids := []string{"self"}
	for _, list := range must(filepath.Glob("/proc/self/task/*/children")) {
		children, _ := os.ReadFile(list) // the thread may have ended
		pids = append(pids, strings.Fields(string(children))...)
	}
	for _, pid := range pids {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		var kibibytes int
		_, _ = fmt.Sscan(rest, &kibibytes) // a child that has just ended has none
		bytes += kibibytes << 10
	}
	for _, descriptor := range must(filepath.Glob("/proc/self/fd/*")) {
		var stat syscall.Stat_t
		if name, _ := os.Readlink(descriptor); strings.HasPrefix(name, "/memfd:") && syscall.Stat(descriptor, &stat) == nil {
			bytes += int(stat.Blocks) * 512
		}
	}
	return bytes
}

// peakMemory samples memoryInUse every millisecond while work runs.
func peakMemory(work func()) (peak int) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return max(peak, memoryInUse())
		case <-time.After(time.Millisecond):
			peak = max(peak, memoryInUse())
		}
	}
}

// settle lets go of what earlier benchmarks left.
func settle() {
	debug.FreeOSMemory()
	time.Sleep(3 * time.Second)
}

// BenchmarkChainedJobs runs eight jobs that each produce 64 MiB, none of them in
// place. The idle host has its device running, and holds the input.
func BenchmarkChainedJobs(b *testing.B) {
	const columns, rows = 64, 64 * mebibyte / 4 / 64
	layer := mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		return x.MatMul(g.Constant(noise(1, columns, columns)))
	}, graph.Any, columns)
	h := openHost(b, host.Config{Models: map[string]host.ModelConfig{"layer": {Graph: layer}}})
	m, in := must(h.LoadPlan(b.Context(), chain("layer", 8))), tensor.Map{"t0": noise(0, rows, columns)}
	defer in.Release()
	settle()
	idle, peak := memoryInUse(), 0
	for b.Loop() {
		peak = max(peak, peakMemory(func() { runModel(b, m, in).Release() }))
	}
	b.ReportMetric(float64(peak-idle)/mebibyte, "MiB-above-idle")
}

// BenchmarkMicroBatch loads MiniLM and runs 256×128 tokens in slices of 8, and then
// checks the answer against the unsplit one.
func BenchmarkMicroBatch(b *testing.B) {
	plan := host.PlanConfig{Jobs: []host.JobConfig{{Model: benchModel(b, "minilm")}}}
	for b.Loop() {
		settle()
		h, in := openHost(b, host.Config{}), tokens(256, 128)
		var split, whole tensor.Map
		peak := peakMemory(func() { split = runModel(b, must(h.LoadPlan(b.Context(), inSlices(8, plan))), in) })
		b.ReportMetric(float64(peak)/mebibyte, "MiB-peak")
		whole = runModel(b, must(h.LoadPlan(b.Context(), plan)), in)
		wantClose(b, split.Tensor("last_hidden_state"), whole.Tensor("last_hidden_state"))
		split.Release()
		whole.Release()
		h.Close()
	}
}

// BenchmarkArena compares each model's arena with the lower bound, at its worst shape.
func BenchmarkArena(b *testing.B) {
	texts := []tensor.Map{tokens(1, 128), tokens(1, 16), tokens(32, 128), tokens(3, 512)}
	images := []tensor.Map{{"pixel_values": noise(0, 1, 3, 224, 224)}, {"pixel_values": noise(0, 8, 3, 161, 250)}}
	for name, shapes := range map[string][]tensor.Map{"minilm": texts, "bert-base": texts, "resnet50": images, "mobilenetv2": images} {
		b.Run(name, func(b *testing.B) {
			m, worst := must(openHost(b, host.Config{}).Load(b.Context(), benchModel(b, name))), 0.0
			for b.Loop() {
				for _, in := range shapes {
					p := must(m.Plan(b.Context(), in))
					worst = max(worst, float64(p.PeakBytes)/float64(p.LowerBoundBytes))
				}
			}
			first := must(m.Plan(b.Context(), shapes[0]))
			b.ReportMetric(worst, "worst-arena/bound")
			b.ReportMetric(float64(first.PeakBytes), "arena-bytes")
			b.ReportMetric(float64(first.ScratchBytes), "scratch-bytes")
		})
	}
}

// BenchmarkNeverReleasing makes 100,000 runs at varying shapes and releases nothing.
// It reports the most that each half held, which should be the same.
func BenchmarkNeverReleasing(b *testing.B) {
	m := loadGraph(b, openHost(b, host.Config{}), mapping(func(_ *graph.Graph, x graph.Value) graph.Value {
		return x.Apply("Softmax").Mul(x.Max(1))
	}, graph.Any, graph.Any))
	settle()
	for b.Loop() {
		for _, half := range []string{"first", "second"} {
			var memory, descriptors, goroutines int
			for i := range 50_000 {
				runModel(b, m, tensor.Map{"x": must(tensor.Zeros(tensor.Float32, 1+i%31, 1+i%257))})
				if i%100 == 0 {
					memory, goroutines = max(memory, memoryInUse()), max(goroutines, runtime.NumGoroutine())
					descriptors = max(descriptors, len(must(os.ReadDir("/proc/self/fd"))))
				}
			}
			b.ReportMetric(float64(memory)/mebibyte, "MiB-"+half)
			b.ReportMetric(float64(descriptors), "descriptors-"+half)
			b.ReportMetric(float64(goroutines), "goroutines-"+half)
		}
	}
}

// fromHub skips, as benchModel does, unless the benchmarks may use downloaded models.
func fromHub(repo string) func(*testing.B, string) string {
	return func(b *testing.B, name string) string {
		benchModel(b, name)
		return "hf://" + repo
	}
}

func asQ4(b *testing.B, name string) string {
	return filepath.Join(filepath.Dir(benchModel(b, name)), "Q4_0.gguf")
}

// BenchmarkFirstAnswer reports the most memory that a host and its children hold from their start
// to a first short answer, beside the stored weights. Go keeps some of an earlier case's heap, so
// run each case in a process of its own, as `bench/run speed memory` does.
func BenchmarkFirstAnswer(b *testing.B) {
	text := func(name string) tensor.Map {
		return tensor.Map{name: must(tensor.From([]string{"Once upon a time"}, 1))}
	}
	short := []host.RunOption{host.WithSettings(host.Settings{"max_tokens": 8})}
	for name, c := range map[string]struct {
		target  func(*testing.B, string) string
		in      tensor.Map
		options []host.RunOption
	}{
		"bert-base":           {benchModel, tokens(1, 16), nil},
		"resnet50":            {benchModel, tensor.Map{"pixel_values": noise(0, 1, 3, 224, 224)}, nil},
		"minilm-safetensors":  {fromHub("sentence-transformers/all-MiniLM-L6-v2"), text("text"), nil},
		"smollm2-safetensors": {fromHub("HuggingFaceTB/SmolLM2-135M-Instruct"), text("prompt"), short},
		"smollm2-gguf":        {asQ4, text("prompt"), short},
	} {
		b.Run(name, func(b *testing.B) {
			target := c.target(b, name)
			for b.Loop() {
				debug.FreeOSMemory()
				h := openHost(b, host.Config{})
				peak := peakMemory(func() { runModel(b, must(h.Load(b.Context(), target)), c.in, c.options...).Release() })
				b.ReportMetric(float64(peak)/mebibyte, "MiB-peak")
				b.ReportMetric(float64(h.Stats().WeightBytes)/mebibyte, "MiB-weights")
				h.Close()
			}
		})
	}
}
