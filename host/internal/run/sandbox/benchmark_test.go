package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// inTurns returns the median time of each side, in microseconds. They take turns of a
// few calls each, so that all meet the same machine, and each is warm within its turn.
func inTurns(b *testing.B, turn int, sides ...func()) []float64 {
	times, medians := make([][]time.Duration, len(sides)), make([]float64, len(sides))
	for b.Loop() {
		for i, side := range sides {
			for range turn {
				start := time.Now()
				side()
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	for i, list := range times {
		slices.Sort(list)
		medians[i] = float64(list[len(list)/2]) / 1e3
	}
	b.ReportMetric(0, "ns/op")
	return medians
}

func calling(b *testing.B, m *host.Model, inputs tensor.Map) func() {
	ctx := b.Context()
	call := func() { must(m.Run(ctx, inputs)).Release() }
	call()
	return call
}

// template builds what `tenon op new` writes.
func template(b *testing.B, language string) host.OpConfig {
	dir := b.TempDir()
	must(0, toolchain.New(dir, language))
	return built(b, dir)
}

// built skips the benchmark if the op's toolchain is missing.
func built(b *testing.B, dir string) host.OpConfig {
	module, err := toolchain.Build(b.Context(), dir)
	if err != nil {
		b.Skip(err)
	}
	return host.OpConfig{Wasm: writeFile(b, "op.wasm", module)}
}

// BenchmarkWarmCall aims at an op/model of at most 1.5.
func BenchmarkWarmCall(b *testing.B) {
	for _, language := range toolchain.Languages {
		b.Run(language, func(b *testing.B) {
			h, g := open(b, template(b, language)), graph.New()
			in := g.Input("x", tensor.Float32, graph.Any)
			g.Output("y", in.Add(in))
			inputs := x(1, 2, 3, 4)
			times := inTurns(b, 100, calling(b, load(b, h), inputs), calling(b, must(h.LoadGraph(b.Context(), g)), inputs))
			b.ReportMetric(times[0], "op-µs")
			b.ReportMetric(times[1], "model-µs")
			b.ReportMetric(times[0]/times[1], "op/model")
		})
	}
}

// BenchmarkLargeTensors aims at a passed/own of at most 1.25, on Linux. The loop over the
// op's own memory is timed without the cost of calling it. One sandbox runs both, since
// two might sit on cores that are not equally busy.
func BenchmarkLargeTensors(b *testing.B) {
	const count = 1 << 20
	h := open(b, built(b, "testdata/loop"))
	times := inTurns(b, 20, calling(b, load(b, h), x(repeated(1, count)...)),
		calling(b, load(b, h, "own", count), x()), calling(b, load(b, h), x()))
	b.ReportMetric(times[0], "passed-µs")
	b.ReportMetric(times[1]-times[2], "own-µs")
	b.ReportMetric(times[0]/(times[1]-times[2]), "passed/own")
}

// BenchmarkLoad aims at an uncached/cached of at least 10, for an op in Go.
func BenchmarkLoad(b *testing.B) {
	config, warm := template(b, "go"), b.TempDir()
	loadWith := func(cache string) {
		b.Setenv("TENON_CACHE_DIR", cache)
		h := open(b, config)
		load(b, h)
		h.Close()
	}
	loadWith(warm)
	times := inTurns(b, 1, func() { loadWith(b.TempDir()) }, func() { loadWith(warm) })
	b.ReportMetric(times[0]/1e3, "uncached-ms")
	b.ReportMetric(times[1]/1e3, "cached-ms")
	b.ReportMetric(times[0]/times[1], "uncached/cached")
}
