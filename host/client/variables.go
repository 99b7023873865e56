package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Variable describes a weight that can change.
type Variable struct {
	Name  string
	DType tensor.DType
	Shape []int
}

// Variables describes those of a model or a plan.
func (c *Client) Variables(ctx context.Context, model string) ([]Variable, error) {
	response, err := wirepb.NewTenonClient(c.conn).ListVariables(ctx, &wirepb.ListVariablesRequest{Model: model})
	var variables []Variable
	for _, v := range response.GetVariables() {
		variables = append(variables, Variable{v.GetName(), tensor.DType(v.GetDtype()), lists.Convert[int](v.GetShape())})
	}
	return variables, err
}

// SetVariable replaces a variable with a [wire.Dense] or a [wire.Ragged] of any size,
// or some of its rows with [wire.SparseRows]. Runs see all of the change or none of it.
func (c *Client) SetVariable(ctx context.Context, model, name string, v wire.Value) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := wirepb.NewTenonClient(c.conn).SetVariable(ctx, callOptions...)
	if err != nil {
		return err
	}
	envelope := func(piece *wirepb.Piece) proto.Message {
		request := &wirepb.SetVariableRequest{Model: model, Name: name, Piece: piece}
		model, name = "", "" // only the first needs them
		return request
	}
	// EOF means that the server has answered early, and its answer says why.
	if err := transfer.Send(v, transfer.ChunkSize, envelope, stream.SendMsg); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	_, err = stream.CloseAndRecv()
	return err
}

// Variable returns the whole of a variable.
func (c *Client) Variable(ctx context.Context, model, name string) (*tensor.Tensor, error) {
	dense, err := get[wire.Dense](ctx, c, &wirepb.GetVariableRequest{Model: model, Name: name})
	return dense.Values, err
}

// VariableRows returns some rows of a variable.
func (c *Client) VariableRows(ctx context.Context, model, name string, ids []int64) (wire.SparseRows, error) {
	rows := &wirepb.GetVariableRequest_Rows_{Rows: &wirepb.GetVariableRequest_Rows{Ids: ids}}
	return get[wire.SparseRows](ctx, c, &wirepb.GetVariableRequest{Model: model, Name: name, Kind: rows})
}

// RaggedVariable returns a variable without the padding of its last update, if that was ragged.
func (c *Client) RaggedVariable(ctx context.Context, model, name string) (wire.Ragged, error) {
	ragged := &wirepb.GetVariableRequest_Ragged{Ragged: true}
	return get[wire.Ragged](ctx, c, &wirepb.GetVariableRequest{Model: model, Name: name, Kind: ragged})
}

func get[V wire.Value](ctx context.Context, c *Client, request *wirepb.GetVariableRequest) (none V, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := wirepb.NewTenonClient(c.conn).GetVariable(ctx, request, callOptions...)
	if err != nil {
		return none, err
	}
	next := func(m *payload.Message) error { return stream.RecvMsg(m) }
	first := transfer.Schema.Message(&wirepb.GetVariableResponse{})
	defer first.Release()
	if err := next(first); err != nil {
		return none, err
	}
	v, err := transfer.Receive(first, math.MaxInt, next)
	if err != nil {
		return none, err
	}
	if wanted, ok := v.(V); ok {
		return wanted, nil
	}
	v.Release()
	return none, fmt.Errorf("expected a %T, and the server sent a %T", none, v)
}
