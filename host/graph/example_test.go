package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The model centres each row on its mean, and then halves what is negative.
func Example() {
	g := graph.New()
	x := g.Input("x", tensor.Float32, graph.Any, 3)
	g.Output("y", g.Op("LeakyRelu", graph.Attributes{"alpha": 0.5}, x.Sub(x.Mean(1))))

	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.LoadGraph(ctx, g)
	if err != nil {
		log.Fatal(err)
	}
	rows, _ := tensor.From([]float32{1, 2, 3, 0, 0, 6}, 2, 3)
	out, err := m.Run(ctx, tensor.Map{"x": rows})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Read[float32](out["y"]))
	// Output: [-0.5 0 1 -1 -1 4] <nil>
}

// Ops gives every output of an operator that has several.
func ExampleGraph_Ops() {
	g := graph.New()
	top := g.Ops("TopK", 2, nil, g.Input("scores", tensor.Float32, graph.Any), g.Ints(2))
	g.Output("best", top[1])

	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.LoadGraph(ctx, g)
	if err != nil {
		log.Fatal(err)
	}
	scores, _ := tensor.From([]float32{0.2, 0.1, 0.7}, 3)
	out, err := m.Run(ctx, tensor.Map{"scores": scores})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Read[int64](out["best"]))
	// Output: [2 0] <nil>
}
