package graph_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// run gives the graph's x the matrix [[1 2] [3 4]], and returns its y.
func run(t *testing.T, h *host.Host, build func(g *graph.Graph, x graph.Value) graph.Value) ([]float32, error) {
	g := graph.New()
	g.Output("y", build(g, g.Input("x", tensor.Float32, graph.Any, 2)))
	m, err := h.LoadGraph(t.Context(), g)
	if err != nil {
		return nil, err
	}
	x, _ := tensor.From([]float32{1, 2, 3, 4}, 2, 2)
	out, err := m.Run(t.Context(), tensor.Map{"x": x})
	if err != nil {
		return nil, err
	}
	return tensor.Read[float32](out["y"])
}

func TestGraphs(t *testing.T) {
	h, err := host.Open(t.Context(), host.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	type g = *graph.Graph
	type v = graph.Value
	for name, c := range map[string]struct {
		build func(g, v) v
		want  []float32
		err   string
	}{
		"arithmetic": {build: func(_ g, x v) v { return x.Mul(x).Sub(x).Div(x.Scalar(2)).Add(x.Min()) }, want: []float32{1, 2, 4, 7}},
		"matmul":     {build: func(_ g, x v) v { return x.MatMul(x.Transpose()) }, want: []float32{5, 11, 11, 25}},
		"reductions": {build: func(_ g, x v) v { return x.Sum(0).Add(x.Mean(1)).Sub(x.Max()) }, want: []float32{1.5, 3.5, 3.5, 5.5}},
		"reshapes":   {build: func(_ g, x v) v { return x.Reshape(1, 2, graph.Any).Transpose(0, 2, 1).Squeeze(0) }, want: []float32{1, 3, 2, 4}},
		"cast":       {build: func(_ g, x v) v { return x.Div(x.Scalar(2)).Cast(tensor.Int32).Cast(tensor.Float32) }, want: []float32{0, 1, 1, 2}},
		"attributes": {build: func(g g, x v) v { return g.Op("Gemm", graph.Attributes{"alpha": 2.0, "transA": true}, x, x) }, want: []float32{20, 28, 28, 40}},
		"outputs":    {build: func(g g, x v) v { return g.Ops("Split", 2, graph.Attributes{"axis": 1}, x)[1] }, want: []float32{2, 4}},
		"left out":   {build: func(_ g, x v) v { return x.Apply("Clip", v{}, x.Scalar(2.5)) }, want: []float32{1, 2, 2.5, 2.5}},

		"another graph": {build: func(_ g, x v) v { return x.Add(graph.New().Ints(1)) }, err: "input 1 of Add is a value of another graph"},
		"zero value":    {build: func(_ g, x v) v { return v{}.Add(x) }, err: `output "y" is no value`},
		"nil constant":  {build: func(g g, _ v) v { return g.Constant(nil) }, err: "the tensor is nil"},
		"attribute":     {build: func(g g, x v) v { return g.Op("Relu", graph.Attributes{"a": t}, x) }, err: "attribute a of Relu"},
		"name twice":    {build: func(g g, _ v) v { return g.Input("x", tensor.Float32) }, err: `"x"`},
		"shapes":        {build: func(_ g, x v) v { return x.MatMul(x.Reshape(4, 1)) }, err: "cannot multiply float32[2, 2] by float32[4, 1]"},
	} {
		got, err := run(t, h, c.build)
		if !slices.Equal(got, c.want) || (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got %v and %v, want %v and %q", name, got, err, c.want, c.err)
		}
	}
}
