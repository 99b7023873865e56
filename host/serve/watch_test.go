package serve_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"
	"google.golang.org/grpc/metadata"
)

func TestLogsAndTracesHaveIDsAndNoText(t *testing.T) {
	const secret, traceID = "s3cret", "0af7651916cd43dd8448eb211c80319c"
	spans := tracetest.NewInMemoryExporter()
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSyncer(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer file.Close()
	config := checkpoints(t)
	config.Logger, config.Models["m"] = slog.New(slog.NewTextHandler(file, nil)), doubling()
	f := start(t, config, "generate", "m")

	f.send("/v1/completions", `{"prompt":"s3cret","max_tokens":3,"ignore_eos":true}`, "X-Request-Id", "mine", "Traceparent", "00-"+traceID+"-b7ad6b7169203331-01").is(200)
	refused := f.send("/v1/completions?q="+secret, `{"prompt":"a","temperature":"s3cret"}`, "X-Request-Id", "a "+secret)
	f.get("/" + secret).is(404)
	f.send("/v1/completions", `{"model":"s3cret"}`)
	f.get("/health").is(200)
	must(f.infer(metadata.AppendToOutgoingContext(t.Context(), "x-request-id", "rpc"), floatsRequest("m", 1)))
	must(0, f.stop())

	log, traced := string(must(os.ReadFile(file.Name()))), ""
	for _, span := range spans.GetSpans() {
		traced += fmt.Sprintln(span.SpanContext.TraceID(), span.Name, span.Status, span.Events)
		for _, a := range span.Attributes {
			traced += fmt.Sprintln(a.Key, a.Value.AsInterface())
		}
	}
	for text, parts := range map[string][]string{
		log: {
			`id=mine route="POST /v1/completions" status=200`, "model=generate input_tokens=6 output_tokens=3 trace=" + traceID,
			"id=" + refused.header.Get("X-Request-Id") + ` route="POST /v1/completions" status=400`, "id=rpc route=" + service + "ModelInfer status=OK",
		},
		traced: {traceID + " POST /v1/completions", traceID + " run", "first token", "gen_ai.usage.output_tokens 3"},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%s\nlacks %s", text, part)
			}
		}
	}
	if strings.Contains(log+traced, secret) || strings.Contains(log, "/health") {
		t.Errorf("too much is in\n%s%s", log, traced)
	}
}
