package main

import (
	"context"
	"errors"
	"net"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/serve"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// bag adds up the rows of a table that each list of ids names.
func bag(table *tensor.Tensor) *graph.Graph {
	g := graph.New()
	ids := g.Input("ids", tensor.Int64, graph.Any, graph.Any)
	mask := g.Input("mask", tensor.Float32, graph.Any, graph.Any)
	g.Output("sums", g.Weight("table", table).Apply("Gather", ids).Mul(mask.Reshape(0, 0, 1)).Sum(1).Squeeze(1))
	return g
}

// withServer serves the model "bag" on a free port while use runs.
func withServer(ctx context.Context, use func(address string) error) error {
	table, err := tensor.From([]float32{9, 90, 1, 10, 2, 20, 3, 30}, 4, 2)
	if err != nil {
		return err
	}
	config := host.Config{
		Models: map[string]host.ModelConfig{"bag": {Graph: bag(table), Variables: []string{"table"}}},
		Serve:  host.ServeConfig{AllowChanges: true},
	}
	h, err := host.Open(ctx, config)
	if err != nil {
		return err
	}
	defer h.Close()
	server, err := serve.New(h, config)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Load(ctx); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- server.Serve(ctx, nil, listener) }()
	err = use(listener.Addr().String())
	stop()
	return errors.Join(err, <-served)
}
