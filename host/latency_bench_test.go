package host_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// latencies is how long each of several calls took.
type latencies []time.Duration

func (l *latencies) measure(count int, call func()) {
	for range count {
		start := time.Now()
		call()
		*l = append(*l, time.Since(start))
	}
}

// micros returns a quantile, in microseconds.
func (l latencies) micros(quantile float64) float64 {
	slices.Sort(l)
	return float64(l[int(quantile*float64(len(l)-1))]) / 1e3
}

// BenchmarkRunOverhead times a one-node model and an empty gRPC call to the same
// plugin, in turns.
func BenchmarkRunOverhead(b *testing.B) {
	h := openHost(b, host.Config{})
	m, in := loadGraph(b, h, doubling(graph.Any)), tensor.Map{"x": noise(0, 16)}
	runModel(b, m, in)
	var runs, pings latencies
	var rpcs int64
	for b.Loop() {
		before := h.Stats().Devices["cpu"].Calls
		runs.measure(200, func() { must(m.Run(b.Context(), in)).Release() })
		rpcs += h.Stats().Devices["cpu"].Calls - before
		pings.measure(200, func() { must(0, h.Ping(b.Context())) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(runs.micros(0.5), "µs/run")
	b.ReportMetric(pings.micros(0.5), "µs/rpc")
	b.ReportMetric(runs.micros(0.5)/pings.micros(0.5), "run/rpc")
	b.ReportMetric(float64(rpcs), "rpcs-in-runs")
}

// BenchmarkPriority times MiniLM at high priority, alone and while more low-priority
// callers than there are streams run ResNet-50, in turns.
func BenchmarkPriority(b *testing.B) {
	h := openHost(b, host.Config{})
	small, large := must(h.Load(b.Context(), benchModel(b, "minilm"))), must(h.Load(b.Context(), benchModel(b, "resnet50")))
	text, images := tokens(1, 16), tensor.Map{"pixel_values": noise(0, 8, 3, 224, 224)}
	// Each request comes out of the blue, as a server's do.
	requests := func(l *latencies) {
		for range 200 {
			time.Sleep(5 * time.Millisecond)
			l.measure(1, func() { runModel(b, small, text, host.WithPriority(host.High)).Release() })
		}
	}
	requests(new(latencies))
	var idle, loaded latencies
	for b.Loop() {
		requests(&idle)
		ctx, stop := context.WithCancel(b.Context())
		var callers sync.WaitGroup
		for range 2 * h.Stats().Devices["cpu"].Streams.Bound {
			callers.Go(func() {
				for ctx.Err() == nil {
					if _, err := large.Run(ctx, images, host.WithPriority(host.Low)); err != nil && ctx.Err() == nil {
						b.Error(err)
					}
				}
			})
		}
		eventually(b, "callers queue for streams", func() bool { return h.Stats().Devices["cpu"].Streams.Waiting > 0 })
		requests(&loaded)
		stop()
		callers.Wait()
		eventually(b, "the device is idle", func() bool { return h.Stats().Devices["cpu"].Streams.Lent == 0 })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(idle.micros(0.5), "µs-idle-p50")
	b.ReportMetric(idle.micros(0.99), "µs-idle-p99")
	b.ReportMetric(loaded.micros(0.5), "µs-loaded-p50")
	b.ReportMetric(loaded.micros(0.99), "µs-loaded-p99")
	b.ReportMetric(loaded.micros(0.99)/idle.micros(0.5), "loaded-p99/idle-p50")
}
