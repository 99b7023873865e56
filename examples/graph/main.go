// Command graph builds a model in Go, with no ONNX file: it finds which of a few
// known points is most like each query, by cosine similarity.
//
//	go run ./examples/graph
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func unit(rows graph.Value) graph.Value { return rows.Div(rows.Mul(rows).Sum(1).Apply("Sqrt")) }

func run(ctx context.Context, w io.Writer) error {
	names := []string{"east", "north", "west", "south"}
	directions, err := tensor.From([]float32{1, 0, 0, 1, -1, 0, 0, -1}, len(names), 2)
	if err != nil {
		return err
	}
	g := graph.New()
	queries := g.Input("queries", tensor.Float32, graph.Any, 2)
	similarity := unit(queries).MatMul(unit(g.Constant(directions)).Transpose())
	g.Output("nearest", g.Op("ArgMax", graph.Attributes{"axis": 1}, similarity))
	g.Output("cosine", similarity.Max(1))

	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	model, err := h.LoadGraph(ctx, g)
	if err != nil {
		return err
	}
	points := []float32{3, 4, -12, 5, 0, -2}
	in, err := tensor.From(points, len(points)/2, 2)
	if err != nil {
		return err
	}
	out, err := model.Run(ctx, tensor.Map{"queries": in})
	if err != nil {
		return err
	}
	nearest, err := tensor.Read[int64](out["nearest"])
	if err != nil {
		return err
	}
	return tensor.View(out["cosine"], func(cosines []float32) {
		for i, cosine := range cosines {
			fmt.Fprintf(w, "%v points %s (cosine %.2f)\n", points[2*i:2*i+2], names[nearest[i]], cosine)
		}
	})
}
