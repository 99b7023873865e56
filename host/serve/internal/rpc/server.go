// Package rpc builds the gRPC server: the Open Inference Protocol, grpc.health.v1 and tenon.v1.
// It checks each call's token and size before it reads the message, and calls package inference.
package rpc

import (
	"context"
	"crypto/tls"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // clients may compress
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/service"
	"github.com/tenon-runtime/tenon/host/serve/internal/access"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const serviceName = "inference.GRPCInferenceService"

// These are HTTP/2's flow-control windows. callWindow bounds what gRPC buffers for a call that
// is not being read, which by default grows to 16 MiB. It is also about what a stream of small
// messages moves in a round trip. connectionWindow takes no memory.
const callWindow, connectionWindow = 4 << 20, 16 << 20

type server struct{ *inference.Service }

// New returns a server of the protocol and of Tenon's own service. security may be nil.
func New(models *inference.Service, security *tls.Config) *grpc.Server {
	s, settings := server{models}, models.Settings()
	options := []grpc.ServerOption{
		grpc.ForceServerCodecV2(payload.Codec{}),
		grpc.MaxRecvMsgSize(int(settings.MaxRequest)),
		grpc.StaticStreamWindowSize(callWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.InTapHandle(s.admit),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
			defer s.recoverPanic(&err)
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
			defer s.recoverPanic(&err)
			return handle(service, stream)
		}),
		grpc.ConnectionTimeout(10 * time.Second),
		// Pings find a client that has vanished, and one that pings is not cut off.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if security != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(security)))
	}
	rpcs := grpc.NewServer(options...)
	meter{s, rpcs}.RegisterService(s.description(), models)
	healthpb.RegisterHealthServer(meter{s, rpcs}, health{models})
	service.Register(meter{s, rpcs}, service.Options{
		Acquire: s.acquire, Run: s.run, MayChange: models.MayChange, MaxRequestBytes: int(settings.MaxRequest),
	})
	return rpcs
}

// description is the generated one under the protocol's name, with handlers for
// inference that keep tensors out of the generated messages.
func (s server) description() *grpc.ServiceDesc {
	methods := slices.Clone(pb.Inference_ServiceDesc.Methods)
	methods[slices.IndexFunc(methods, func(m grpc.MethodDesc) bool { return m.MethodName == "ModelInfer" })].Handler = s.infer
	return &grpc.ServiceDesc{
		ServiceName: serviceName, HandlerType: pb.Inference_ServiceDesc.HandlerType, Methods: methods,
		Streams: []grpc.StreamDesc{{StreamName: "ModelStreamInfer", Handler: s.stream, ServerStreams: true, ClientStreams: true}},
	}
}

// admit checks the token before any of a call's body is read.
func (s server) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	if isProbe(call.FullMethodName) {
		return ctx, nil
	}
	ctx, err := s.Policy.Load().Admit(ctx, access.Bearer(call.Header.Get("authorization"))...)
	if err != nil {
		s.CountRefusal("", err)
	}
	return ctx, err
}

func isProbe(method string) bool {
	return method == "/"+serviceName+"/ServerLive" || method == "/"+serviceName+"/ServerReady" ||
		strings.HasPrefix(method, "/"+healthpb.Health_ServiceDesc.ServiceName+"/")
}

func (s server) acquire(_ context.Context, name string) (*host.Model, func(), error) {
	m, err := s.Models.Acquire(name, "")
	if err != nil {
		s.CountRefusal(name, err)
		return nil, nil, err
	}
	return m.Loaded, m.Release, nil
}

func (s server) run(ctx context.Context, name string, inputs tensor.Map) (_ tensor.Map, err error) {
	ctx, end := s.begin(ctx)
	defer end(&err)
	return s.Run(ctx, claimOf(ctx), name, inputs)
}

// recoverPanic turns a panic into the error of one call, as net/http does, so the process lives.
func (s server) recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		s.Models.Logger.Error("a call panicked", "cause", cause, "stack", string(debug.Stack()))
		*err = status.Error(codes.Internal, "the server has a bug, which its log describes")
	}
}
