package rpc

import (
	"context"
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/internal/payload"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// window is how many of a stream's requests are under way at once. Flow control holds
// back the rest.
const window = 64

var errStopping = status.Error(codes.Unavailable, "the server is stopping")

// stream runs a stream's requests side by side, so that they can share batches, and
// answers in their order. A request that fails gets an error, and the stream goes on.
func (s server) stream(_ any, stream grpc.ServerStream) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	requests, ended := make(chan *payload.Message), make(chan error, 1)
	go func() { ended <- s.receive(ctx, stream, requests) }()

	var replies []chan *payload.Message
	var end error
	for end == nil || len(replies) > 0 {
		// A nil channel takes its case out of the select.
		var next, more <-chan *payload.Message
		var draining <-chan struct{}
		if len(replies) > 0 {
			next = replies[0]
		}
		if end == nil && len(replies) < window {
			more, draining = requests, s.Draining
		}
		select {
		case request := <-more:
			reply := make(chan *payload.Message, 1)
			replies = append(replies, reply)
			go func() { reply <- s.answerInStream(ctx, request) }()
		case reply := <-next:
			if err := stream.SendMsg(reply); err != nil {
				return err
			}
			replies = replies[1:]
		case <-draining:
			end = errStopping
		case err := <-ended:
			if end == nil {
				end = err
			}
		}
	}
	if errors.Is(end, io.EOF) {
		return nil
	}
	return end
}

func (s server) receive(ctx context.Context, stream grpc.ServerStream, requests chan<- *payload.Message) (err error) {
	defer s.contain(&err)
	for {
		request := schema.Message(&pb.InferRequest{})
		if err := request.Receive(stream.RecvMsg); err != nil {
			return err
		}
		select {
		case requests <- request:
		case <-ctx.Done():
			request.Release()
			return ctx.Err()
		}
	}
}

func (s server) answerInStream(ctx context.Context, request *payload.Message) *payload.Message {
	defer request.Release()
	header := &pb.StreamResponse{}
	reply := schema.Message(header)
	claim, err := s.Claim()
	defer claim.Release()
	if err == nil {
		header.InferResponse, err = s.answer(ctx, request, claim, reply)
	}
	if err != nil {
		header.ErrorMessage = strings.ToValidUTF8(status.Convert(err).Message(), "?")
		header.InferResponse = &pb.InferResponse{Id: request.Header.(*pb.InferRequest).GetId()}
	}
	return reply
}
