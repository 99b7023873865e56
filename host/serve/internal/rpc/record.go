package rpc

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
)

// begin starts the [watch.Record] of one inference, of which a stream has many.
func (s server) begin(ctx context.Context) (_ context.Context, end func(*error)) {
	headers := http.Header{}
	for _, key := range []string{watch.IDHeader, "traceparent", "tracestate"} {
		for _, value := range metadata.ValueFromIncomingContext(ctx, key) {
			headers.Add(key, value)
		}
	}
	method, _ := grpc.Method(ctx)
	ctx, record := watch.Begin(ctx, method, propagation.HeaderCarrier(headers))
	return ctx, func(err *error) {
		code := status.Code(*err)
		failed := code == codes.Internal || code == codes.Unavailable || code == codes.DeadlineExceeded
		record.End(s.Models.Logger, s.AccessLevel(), attribute.String("rpc.response.status_code", code.String()), failed)
	}
}
