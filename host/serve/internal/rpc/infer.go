package rpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

var schema = payload.NewSchema(
	payload.Field(&pb.InferRequest{}, "raw_input_contents"),
	payload.Field(&pb.InferResponse{}, "raw_output_contents"),
)

func (s server) infer(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // the order is gRPC's
	claim := claimOf(ctx)
	request := schema.Message(&pb.InferRequest{})
	err := claim.Cover(0)
	if err == nil {
		err = request.Receive(decode)
	}
	if err != nil {
		s.CountRefusal("", err)
		return nil, err
	}
	reply := schema.Message(nil)
	header, err := s.answer(ctx, request, claim, reply)
	reply.Header = header
	return reply, err
}

// answer takes over the request, and attaches the outputs to reply.
func (s server) answer(ctx context.Context, request *payload.Message, claim *inference.Claim, reply *payload.Message) (_ *pb.InferResponse, err error) {
	ctx, end := s.begin(ctx)
	defer end(&err)
	defer s.recoverPanic(&err)
	defer request.Release()
	header := request.Header.(*pb.InferRequest)
	data := &contents{inputs: header.GetInputs(), raw: request.Payloads(header)}
	size := proto.Size(header)
	for _, raw := range data.raw {
		size += raw.Len()
	}
	if err := claim.Cover(size); err != nil {
		s.CountRefusal(header.GetModelName(), err)
		return nil, err
	}
	answer, err := s.Infer(ctx, inference.Request{InferRequest: header, Data: data, Claim: claim})
	if err != nil {
		return nil, err
	}
	defer answer.Release()
	for _, t := range answer.Tensors {
		raw, err := rawOrEmpty(t)
		if err != nil {
			reply.Release()
			return nil, err
		}
		reply.Attach(answer.InferResponse, raw)
		raw.Release()
	}
	return answer.InferResponse, nil
}

// rawOrEmpty keeps the slot of an output that went to shared memory, as clients expect.
func rawOrEmpty(t *tensor.Tensor) (*tensor.Tensor, error) {
	if t == nil {
		return tensor.Zeros(tensor.Uint8, 0)
	}
	return inference.Raw(t)
}
