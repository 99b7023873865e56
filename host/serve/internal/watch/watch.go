// Package watch follows one request from its start to its end. The protocols begin a [Record],
// and it gives a line of the access log and an OpenTelemetry span. Neither has any user's text.
package watch

import (
	"context"
	"crypto/rand"
	"log/slog"
	"regexp"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// IDHeader carries a request's id in both directions.
const IDHeader = "X-Request-Id"

var idForm = regexp.MustCompile(`^[\w.:-]+$`)

// Record is one request.
type Record struct {
	ID string
	// Model is the name of the model that took it, if one did.
	Model string
	Usage pipeline.Usage
	Began time.Time

	route string
	span  trace.Span
}

type recordKey struct{}

func tracer() trace.Tracer { return otel.Tracer("github.com/tenon-runtime/tenon/host/serve") }

// Begin starts a record, which the context then has. The route is the server's own name for it,
// and never the client's path. The headers may have an id, and the trace to join.
func Begin(ctx context.Context, route string, headers propagation.TextMapCarrier) (context.Context, *Record) {
	const longestID = 128
	r := &Record{ID: headers.Get(IDHeader), Began: time.Now(), route: route}
	if len(r.ID) > longestID || !idForm.MatchString(r.ID) {
		r.ID = rand.Text()
	}
	ctx, r.span = tracer().Start(otel.GetTextMapPropagator().Extract(ctx, headers), route, trace.WithSpanKind(trace.SpanKindServer))
	return pipeline.WithUsage(context.WithValue(ctx, recordKey{}, r), &r.Usage), r
}

// Of returns the record of a request that has begun.
func Of(ctx context.Context) *Record { return ctx.Value(recordKey{}).(*Record) }

// Step starts a span inside a request's, and returns the function that ends it.
func Step(ctx context.Context, name string) (end func()) {
	_, span := tracer().Start(ctx, name)
	return func() { span.End() }
}

// End logs the request. status is the protocol's, under OpenTelemetry's key for it, and failed
// says that the server is at fault.
func (r *Record) End(logger *slog.Logger, level slog.Level, status attribute.KeyValue, failed bool) {
	fields := []any{"id", r.ID, "route", r.route, "status", status.Value.AsInterface(), "took", time.Since(r.Began).Round(time.Microsecond)}
	attributes := []attribute.KeyValue{status, attribute.String("tenon.request.id", r.ID)}
	add := func(field string, a attribute.KeyValue) {
		fields, attributes = append(fields, field, a.Value.AsInterface()), append(attributes, a)
	}
	if r.Model != "" {
		add("model", attribute.String("gen_ai.request.model", r.Model))
	}
	if read := r.Usage.Read.Load(); read > 0 {
		add("input_tokens", attribute.Int64("gen_ai.usage.input_tokens", read))
	}
	if first := r.Usage.FirstToken.Load(); first != nil {
		add("output_tokens", attribute.Int64("gen_ai.usage.output_tokens", r.Usage.Generated.Load()))
		r.span.AddEvent("first token", trace.WithTimestamp(*first))
	}
	if id := r.span.SpanContext().TraceID(); id.IsValid() {
		fields = append(fields, "trace", id.String())
	}
	if failed {
		r.span.SetStatus(codes.Error, "")
	}
	r.span.SetAttributes(attributes...)
	r.span.End()
	logger.Log(context.Background(), level, "request", fields...)
}
