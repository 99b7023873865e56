package rpc

import (
	"context"
	"slices"

	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
)

// meter registers services so that each call has a claim on request_memory, which covers
// the largest of its messages until the call ends.
type meter struct {
	server
	rpcs *grpc.Server
}

type claimKey struct{}

// claimOf returns the claim of a unary call.
func claimOf(ctx context.Context) *inference.Claim { return ctx.Value(claimKey{}).(*inference.Claim) }

func (m meter) RegisterService(given *grpc.ServiceDesc, implementation any) {
	description := *given
	description.Methods, description.Streams = slices.Clone(given.Methods), slices.Clone(given.Streams)
	for i, method := range given.Methods {
		description.Methods[i].Handler = m.unary(method.Handler)
	}
	for i, stream := range given.Streams {
		description.Streams[i].Handler = m.streaming(stream.Handler)
	}
	m.rpcs.RegisterService(&description, implementation)
}

func (m meter) unary(handle grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, stock func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		claim := m.NewClaim()
		defer claim.Release()
		decode := func(into any) error { return cutShort(m.decoder(ctx, claim, stock)(into)) }
		return handle(service, context.WithValue(ctx, claimKey{}, claim), decode, intercept)
	}
}

func (m meter) streaming(handle grpc.StreamHandler) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) error {
		claim := m.NewClaim()
		defer claim.Release()
		return cutShort(handle(service, meteredStream{stream, m.decoder(stream.Context(), claim, stream.RecvMsg)}))
	}
}

type meteredStream struct {
	grpc.ServerStream
	decode func(any) error
}

func (s meteredStream) RecvMsg(into any) error { return s.decode(into) }
