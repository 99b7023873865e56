// Package service answers the gRPC service tenon.v1, which host/wire/tenon.proto defines and
// package client calls. Package serve gives it the models, through [Options].
package service

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Options is what the service needs of its server. An error of these functions that
// is a gRPC status goes to the client as it is.
type Options struct {
	// Acquire finds a model, which must stay open until release is called.
	Acquire func(ctx context.Context, name string) (m *host.Model, release func(), err error)
	// Run runs a model. It does not take over the inputs, and hands over the outputs.
	Run func(ctx context.Context, name string, inputs tensor.Map) (tensor.Map, error)
	// MayChange fails unless the client may set variables.
	MayChange func(ctx context.Context) error
	// MaxRequestBytes bounds what the ragged inputs of a run may be padded to, and the
	// row ids or offsets that may come with a variable's values.
	MaxRequestBytes int
}

type service struct {
	wirepb.UnimplementedTenonServer
	options Options
	// uploads bounds the chunked values that are on their way in, since limits.memory
	// covers them only once they are whole.
	uploads chan struct{}
}

const maxUploads = 8

// Register adds the service to a server, whose codec must be payload.Codec.
func Register(server grpc.ServiceRegistrar, options Options) {
	description := wirepb.Tenon_ServiceDesc
	description.Methods = slices.Clone(description.Methods)
	for i, method := range description.Methods {
		if method.MethodName == "Run" { // the generated handler would decode into a plain message
			description.Methods[i].Handler = handleRun
		}
	}
	server.RegisterService(&description, &service{options: options, uploads: make(chan struct{}, maxUploads)})
}

func (s *service) ListVariables(ctx context.Context, request *wirepb.ListVariablesRequest) (*wirepb.ListVariablesResponse, error) {
	m, release, err := s.options.Acquire(ctx, request.GetModel())
	if err != nil {
		return nil, Status(err, codes.Internal)
	}
	defer release()
	response := &wirepb.ListVariablesResponse{}
	for _, v := range m.Variables() {
		described := &wirepb.ListVariablesResponse_Variable{Name: v.Name, Dtype: uint32(v.DType), Shape: lists.Convert[int64](v.Shape)}
		response.Variables = append(response.Variables, described)
	}
	return response, nil
}
