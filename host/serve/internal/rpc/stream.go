package rpc

import (
	"context"
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// window is how many of a stream's requests are under way at once. Flow control holds
// back the rest.
const window = 64

var errStopping = status.Error(codes.Unavailable, "the server is stopping")

// arrival is a request of a stream. One that was refused has only its ID.
type arrival struct {
	request *payload.Message
	claim   *inference.Claim
	refused error
}

func (a arrival) release() {
	a.request.Release()
	a.claim.Release()
}

// stream runs a stream's requests side by side, so that they can share batches, and
// answers in their order. A request that fails gets an error, and the stream goes on.
func (s server) stream(_ any, stream grpc.ServerStream) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	requests, ended := make(chan arrival), make(chan error, 1)
	go func() { ended <- s.receive(ctx, stream, requests) }()

	var replies []chan *payload.Message
	var end error
	for end == nil || len(replies) > 0 {
		// A nil channel takes its case out of the select.
		var next <-chan *payload.Message
		var more <-chan arrival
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

func (s server) receive(ctx context.Context, stream grpc.ServerStream, requests chan<- arrival) (err error) {
	defer s.recoverPanic(&err)
	for {
		header := &pb.InferRequest{}
		a := arrival{request: schema.Message(header), claim: s.NewClaim()}
		err := a.request.Receive(s.decoder(ctx, a.claim, stream.RecvMsg))
		if r, refused := errors.AsType[*refusal](err); refused {
			a.refused = r
			header.Id, err = r.skip()
		}
		if err == nil {
			select {
			case requests <- a:
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		a.release()
		return err
	}
}

func (s server) answerInStream(ctx context.Context, a arrival) *payload.Message {
	defer a.release()
	header, err := &pb.StreamResponse{}, a.refused
	reply := schema.Message(header)
	if err == nil {
		header.InferResponse, err = s.answer(ctx, a.request, a.claim, reply)
	} else {
		s.CountRefusal("", err)
	}
	if err != nil {
		header.ErrorMessage = strings.ToValidUTF8(status.Convert(err).Message(), "?")
		header.InferResponse = &pb.InferResponse{Id: a.request.Header.(*pb.InferRequest).GetId()}
	}
	// Triton's models can answer a request many times, so its clients read until they see this.
	header.InferResponse.Parameters = inference.Parameters{"triton_final_response": inference.Boolean(true)}
	return reply
}
