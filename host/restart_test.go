package host_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This uses no signals, so it runs on every OS.
func TestAKilledChildIsReplacedWithItsWeights(t *testing.T) {
	h := openHost(t, host.Config{})
	weights, x := noise(1, 64, 64), noise(2, 3, 64)
	m := loadGraph(t, h, mapping(func(g *graph.Graph, x graph.Value) graph.Value { return x.MatMul(g.Constant(weights)) }, 3, 64))
	want := must(tensor.Read[float32](runModel(t, m, tensor.Map{"x": x})["y"]))
	for range 2 {
		replaceDevice(t, h)
		wantFloats(t, runModel(t, m, tensor.Map{"x": x})["y"], want...)
	}
}
