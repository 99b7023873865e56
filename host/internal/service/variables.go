package service

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/wire"
)

// withVariable holds the model only while use runs. No stream is read or written
// meanwhile, so a slow client never holds up an unload.
func (s *service) withVariable(ctx context.Context, model, name string, use func(*host.Model, host.Port) error) error {
	m, release, err := s.options.Acquire(ctx, model)
	if err != nil {
		return Status(err, codes.Internal)
	}
	defer release()
	var names []string
	for _, v := range m.Variables() {
		names = append(names, v.Name)
		if v.Name == name {
			return Status(use(m, v), codes.Internal)
		}
	}
	return status.Errorf(codes.NotFound, "%s has no variable %q; its variables are %q", model, name, names)
}

func (s *service) GetVariable(request *wirepb.GetVariableRequest, stream wirepb.Tenon_GetVariableServer) error {
	ctx, name := stream.Context(), request.GetName()
	var v wire.Value
	err := s.withVariable(ctx, request.GetModel(), name, func(m *host.Model, _ host.Port) (err error) {
		switch {
		case request.GetRows() != nil:
			v, err = m.VariableRows(ctx, name, request.GetRows().GetIds())
		case request.GetRagged():
			v, err = m.RaggedVariable(ctx, name)
		default:
			var dense wire.Dense
			dense.Values, err = m.Variable(ctx, name)
			v = dense
		}
		return err
	})
	if err != nil {
		return err
	}
	defer v.Release()
	envelope := func(piece *wirepb.Piece) proto.Message { return &wirepb.GetVariableResponse{Piece: piece} }
	return Status(transfer.Send(v, transfer.ChunkSize, envelope, stream.SendMsg), codes.Internal)
}

func (s *service) SetVariable(stream wirepb.Tenon_SetVariableServer) error {
	if err := s.options.MayChange(stream.Context()); err != nil {
		return err
	}
	ctx, request := stream.Context(), &wirepb.SetVariableRequest{}
	next := func(m *payload.Message) error { return m.Receive(stream.RecvMsg) }
	first := transfer.Schema.Message(request)
	defer first.Release()
	if err := next(first); errors.Is(err, io.EOF) {
		return status.Error(codes.InvalidArgument, "the stream ended before its first request")
	} else if err != nil {
		return err
	}
	model, name, limit := request.GetModel(), request.GetName(), 0
	err := s.withVariable(ctx, model, name, func(_ *host.Model, v host.Port) error {
		limit = s.uploadLimit(v)
		return nil
	})
	if err != nil {
		return err
	}
	if transfer.Chunked(request.GetPiece().GetValue()) {
		select {
		case s.uploads <- struct{}{}:
			defer func() { <-s.uploads }()
		case <-ctx.Done():
			return Status(ctx.Err(), codes.Canceled)
		}
	}
	v, err := transfer.Receive(first, limit, next)
	if err != nil {
		return Status(fmt.Errorf("variable %q: %w", name, err), codes.InvalidArgument)
	}
	defer v.Release()
	err = s.withVariable(ctx, model, name, func(m *host.Model, _ host.Port) error { return m.SetVariable(ctx, name, v) })
	if err != nil {
		return err
	}
	return stream.SendAndClose(&wirepb.SetVariableResponse{})
}

// uploadLimit is the size of a variable, with an id or an offset for each of its rows,
// and the server's usual limit on top for deeper offsets.
func (s *service) uploadLimit(v host.Port) int {
	limit := v.DType.Size(abi.Layout{Dims: v.Shape}.Len()) + s.options.MaxRequestBytes
	if len(v.Shape) > 0 {
		limit += abi.Int64.Size(v.Shape[0] + 1)
	}
	return limit
}
