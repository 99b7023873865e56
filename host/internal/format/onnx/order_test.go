package onnx_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

func graph(inputs []onnx.ValueInfo, nodes ...*onnx.Node) *onnx.Graph {
	return &onnx.Graph{Inputs: inputs, Nodes: nodes}
}

func names(nodes []*onnx.Node) (joined string) {
	for _, n := range nodes {
		joined += n.Name
	}
	return joined
}

func TestOrder(t *testing.T) {
	for want, g := range map[string]*onnx.Graph{
		"cab":  graph(values("x"), node("c", "x"), node("a", "x"), node("b", "c")),
		"abcd": graph(values("x"), node("c", "b", "a"), node("d"), node("b", "a"), node("a", "x")),
		"pq":   graph(nil, withAttribute(node("q"), &onnx.Graph{Outputs: values("p")}), node("p")),
		// The body's own s hides the outer one, so this is no cycle.
		"rs": graph(nil, withAttribute(node("r"), graph(values("s"), node("t", "s"))), node("s", "r")),
	} {
		if got := names(mustOpen(t, onnxtest.Encode(model(g))).Graph.Nodes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBodiesAreOrdered(t *testing.T) {
	backwards := []*onnx.Node{node("b", "a"), node("a")}
	m := model(graph(nil, withAttribute(node("y"), graph(nil, backwards...))))
	m.Functions = []*onnx.Function{{Name: "F", Nodes: backwards}}
	f := mustOpen(t, onnxtest.Encode(m))
	body := f.Graph.Nodes[0].Attributes[0].Value.(*onnx.Graph)
	if got := names(body.Nodes) + names(f.Functions[0].Nodes); got != "abab" {
		t.Errorf("got %s", got)
	}
}

func TestCaptures(t *testing.T) {
	inner := graph(nil, node("k", "i", "deep", "a"))
	body := graph(values("i"), node("j", "a", "", "w"), withAttribute(node("l", "j"), inner))
	body.Initializers, body.Outputs = []*onnx.Tensor{ramp("w", 1)}, values("l", "passed")
	if got := withAttribute(node("y", "x"), body).Captures(); !slices.Equal(got, strings.Fields("a deep passed")) {
		t.Errorf("got %q", got)
	}
}

func TestBadGraphs(t *testing.T) {
	for want, g := range map[string]*onnx.Graph{
		`cycle: "Op" node "b" reads "a"`:                   graph(nil, node("z", "a"), node("a", "b"), node("b", "a")),
		`cycle: "Op" node "a" reads "a"`:                   graph(nil, withAttribute(node("a"), graph(nil, node("b", "a")))),
		`node "a" reads "ghost", which nothing defines`:    graph(nil, node("a", "ghost")),
		`node "a": attribute "a": "Op" node "b" reads "c"`: graph(nil, withAttribute(node("a"), graph(nil, node("b", "c")))),
		`"a" is defined twice: by "Op" node`:               graph(nil, node("a"), node("a")),
		`"x" is defined twice: by an input`:                graph(values("x"), node("x")),
		`initializer "w" is defined twice`:                 {Initializers: []*onnx.Tensor{ramp("w", 1), ramp("w", 1)}},
		`nothing defines the output "y"`:                   {Outputs: values("y")},
	} {
		_, err := open(onnxtest.Encode(model(g)))
		wantError(t, err, "m.onnx", want)
	}
}
