package cli

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace/noop"
)

func TestTracesGoWhereTheVariablesSay(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		received <- r.URL.Path + " " + r.Header.Get("Team") + " " + string(must(io.ReadAll(r.Body)))
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "team=search")
	t.Setenv("OTEL_SERVICE_NAME", "ranker")
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	logger := slog.New(slog.DiscardHandler)
	stop := must(startTracing(t.Context(), logger))
	_, span := otel.Tracer("").Start(t.Context(), "a span")
	span.End()
	stop()
	select {
	case got := <-received:
		if !strings.HasPrefix(got, "/v1/traces search ") || !strings.Contains(got, "ranker") || !strings.Contains(got, "a span") {
			t.Errorf("got %q", got)
		}
	default:
		t.Error("nothing was exported")
	}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	if _, err := startTracing(t.Context(), logger); err == nil {
		t.Error("a protocol that Tenon lacks was accepted")
	}
}
