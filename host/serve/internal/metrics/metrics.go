// Package metrics takes the inference service, and gives the handler that Prometheus scrapes.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
)

// Metrics serves the page that Prometheus scrapes.
type Metrics struct {
	http.Handler
	requests   *prometheus.CounterVec
	seconds    *prometheus.HistogramVec
	tokens     *prometheus.CounterVec
	firstToken *prometheus.HistogramVec
}

// New has a registry of its own, so a program can have several servers.
func New(service *inference.Service) *Metrics {
	registry := prometheus.NewRegistry()
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_requests_total", Help: "Inferences and refused requests, by their gRPC status.",
		}, []string{"model", "code"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tenon_request_seconds", Help: "The time that successful inferences took, with their wait.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 18),
		}, []string{"model"}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_tokens_total", Help: "Tokens that checkpoints have read as input, and generated as output.",
		}, []string{"model", "kind"}),
		firstToken: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tenon_first_token_seconds", Help: "The time from a request's arrival to its first token.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 16),
		}, []string{"model"}),
	}
	registry.MustRegister(
		m.requests, m.seconds, m.tokens, m.firstToken,
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { snapshot(out).collect(service) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

// ObserveTokens counts those of a request that has ended, well or not.
func (m *Metrics) ObserveTokens(r *watch.Record) {
	m.tokens.WithLabelValues(r.Model, "input").Add(float64(r.Usage.Read.Load()))
	if first := r.Usage.FirstToken.Load(); first != nil {
		m.tokens.WithLabelValues(r.Model, "output").Add(float64(r.Usage.Generated.Load()))
		m.firstToken.WithLabelValues(r.Model).Observe(first.Sub(r.Began).Seconds())
	}
}

// Observe counts an inference.
func (m *Metrics) Observe(model string, code codes.Code, took time.Duration) {
	m.requests.WithLabelValues(model, code.String()).Inc()
	if code == codes.OK {
		m.seconds.WithLabelValues(model).Observe(took.Seconds())
	}
}
