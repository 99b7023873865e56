package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
)

// snapshot takes the figures that the host and the queues keep anyway.
type snapshot chan<- prometheus.Metric

func (s snapshot) collect(service *inference.Service) {
	stats, server := service.Models.Host.Stats(), s.of(nil)
	server("ready", "Whether the server is ready.", truth(service.WhyNotReady() == ""))
	server("request_bytes", "How much of request_memory is taken.", float64(service.Held()))
	server("weight_bytes", "The size of the loaded models' weights.", float64(stats.WeightBytes))
	server("memory_limit_bytes", "limits.memory, or its default.", float64(stats.MemoryLimit))
	server("limited_bytes", "How much of limits.memory is taken.", float64(stats.LimitedBytes))
	server("page_bytes", "The keys and values of the sequences that are being generated.", float64(stats.PageBytes))
	server("idle_page_bytes", "The keys and values that are kept for later prompts.", float64(stats.IdlePageBytes))
	for _, m := range service.Models.Checkpoints(repository.Need{}) {
		model, work := s.of(prometheus.Labels{"model": m.Name}), pipeline.WorkOf(m.Task)
		model("batches_total", "A checkpoint's batches, or its decoder's steps.", float64(work.Batches))
		model("batch_fill_total", "The sum of how full each of those was, from 0 to 1.", work.Fill)
		model("cached_tokens_total", "Tokens of prompts that had been computed already.", float64(work.CachedTokens))
	}
	for _, e := range service.Models.Entries() {
		model, waiting, running := s.of(prometheus.Labels{"model": e.Name}), 0, 0
		for _, m := range e.Serving {
			waiting, running = waiting+m.Queue.Waiting(), running+m.Queue.Running()
			s.of(prometheus.Labels{"model": e.Name, "version": m.Version})("model_version", "1 for each version that is served.", 1)
		}
		var queued, runs, rows, failedBatches float64
		for _, tally := range e.Tallies {
			c := tally.Counts()
			queued, runs, rows = queued+c.Queued.Total.Seconds(), runs+float64(c.Runs), rows+float64(c.Rows)
			failedBatches += float64(c.FailedBatches)
		}
		model("model_loaded", "Whether a version of the model is served.", truth(len(e.Serving) > 0))
		model("model_stale", "Whether it is served although its latest load failed.", truth(len(e.Serving) > 0 && e.Reason != ""))
		model("queued_requests", "Requests that wait to start.", float64(waiting))
		model("running_requests", "Requests, or batches of them, that have started.", float64(running))
		model("queued_seconds_total", "The time that requests have waited to start.", queued)
		model("runs_total", "Runs, each of one request or one batch.", runs)
		model("rows_total", "Rows in those runs.", rows)
		model("failed_batches_total", "Batches whose requests had to run alone.", failedBatches)
	}
	for name, d := range stats.Devices {
		device := s.of(prometheus.Labels{"device": strings.ToValidUTF8(name, "?")})
		device("device_healthy", "Whether the device is out of any crash loop.", truth(!d.Unhealthy))
		device("device_restarts_total", "Processes that replaced one that died.", float64(d.Restarts))
		device("device_busy_streams", "Streams that have a run.", float64(d.Streams.Lent))
	}
	for name, o := range stats.Ops {
		op := s.of(prometheus.Labels{"op": strings.ToValidUTF8(name, "?")})
		op("op_restarts_total", "Sandboxes that replaced one that died.", float64(o.Restarts))
	}
}

// of returns a function that reports a figure with the given labels.
func (s snapshot) of(labels prometheus.Labels) func(name, help string, value float64) {
	return func(name, help string, value float64) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		s <- prometheus.MustNewConstMetric(prometheus.NewDesc("tenon_"+name, help, nil, labels), kind, value)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
