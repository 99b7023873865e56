// Package client calls Tenon's own gRPC service on a `tenon serve`: it reads and sets
// variables, and runs models on dense and ragged inputs. It links in no device.
//
// Tensors are sent by reference, and received straight into shared storage. An error
// from the server is a gRPC status.
package client

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// Client is safe for concurrent use. It never releases what it is given.
type Client struct{ conn grpc.ClientConnInterface }

// New returns a client that uses conn, which has the address, any TLS and any token.
func New(conn grpc.ClientConnInterface) *Client { return &Client{conn} }

var callOptions = []grpc.CallOption{grpc.ForceCodecV2(payload.Codec{}), grpc.MaxCallRecvMsgSize(payload.MaxSize)}

// Input is one of the inputs of a run.
type Input struct {
	Name string
	// Value is a [wire.Dense], or a [wire.Ragged], which the server pads with zeros.
	Value wire.Value
	// Mask names the input, if any, that gets a ragged value's mask.
	Mask string
}

// Run runs a model or a plan. The outputs are the caller's.
func (c *Client) Run(ctx context.Context, model string, inputs ...Input) (tensor.Map, error) {
	request, response := &wirepb.RunRequest{Model: model}, &wirepb.RunResponse{}
	sent, received := transfer.Schema.Message(request), transfer.Schema.Message(response)
	defer sent.Release()
	defer received.Release()
	for _, in := range inputs {
		v, err := transfer.PutValue(sent, in.Value)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", in.Name, err)
		}
		request.Inputs = append(request.Inputs, &wirepb.RunRequest_Input{Name: in.Name, Value: v, Mask: in.Mask})
	}
	if err := c.conn.Invoke(ctx, wirepb.Tenon_Run_FullMethodName, sent, received, callOptions...); err != nil {
		return nil, err
	}
	outputs := tensor.Map{}
	for _, out := range response.GetOutputs() {
		t, err := transfer.TakeTensor(received, out.GetTensor())
		if err != nil {
			outputs.Release()
			return nil, fmt.Errorf("output %q: %w", out.GetName(), err)
		}
		outputs[out.GetName()] = t
	}
	return outputs, nil
}
