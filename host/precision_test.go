package host_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func relativeError(got, want *tensor.Tensor) float64 {
	var wrong, whole float64
	y := must(tensor.Read[float32](got))
	for i, w := range must(tensor.Read[float32](want)) {
		wrong, whole = math.Hypot(wrong, float64(y[i]-w)), math.Hypot(whole, float64(w))
	}
	return wrong / whole
}

func TestEachPrecisionHasItsOwnError(t *testing.T) {
	g := mapping(func(g *graph.Graph, x graph.Value) graph.Value { return x.MatMul(g.Constant(noise(1, 128, 160))) }, graph.Any, 128)
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": {Graph: g, Precision: "int4"}}})
	in := tensor.Map{"x": noise(2, 9, 128)}
	want := runModel(t, loadGraph(t, h, g), in).Tensor("y")
	for precision, bounds := range map[string][2]float64{
		"float32": {0, 0}, "bfloat16": {5e-4, 3e-3}, "int8": {3e-3, 0.012}, "int4": {0.03, 0.1}, "": {0.03, 0.1},
	} {
		got := runModel(t, must(h.Load(t.Context(), "m", host.AtPrecision(precision))), in).Tensor("y")
		if e := relativeError(got, want); !(bounds[0] <= e && e <= bounds[1]) {
			t.Errorf("the precision %q has an error of %g, want one within %v", precision, e, bounds)
		}
	}
	_, err := h.Load(t.Context(), "m", host.AtPrecision("fp8"))
	wantError(t, err, "int4", `"fp8"`)
	_, err = h.Load(t.Context(), "m", host.FromConfig(host.Config{Models: map[string]host.ModelConfig{"m": {Graph: g, Precision: "INT8"}}}))
	wantError(t, err, `model "m"`, `"INT8"`)
}

func TestBlocksGiveWhatDequantizePackedDoes(t *testing.T) {
	const tokens, width = 21, 256
	h := openHost(t, host.Config{})
	for format, size := range map[string]int{"gguf:q4_0": 8 * 18, "gguf:q4_k": 144, "gguf:iq4_nl": 8 * 18} {
		raw := make([]byte, tokens*size)
		for i := range raw {
			raw[i] = byte(i * i % 41)
		}
		run := func(op string) tensor.Map {
			g := graph.New()
			table := g.Op(op, graph.Attributes{"format": format, "shape": []int{tokens, width}}, g.Constant(must(tensor.From(raw, len(raw)))))
			rows := table.Apply("Gather", g.Input("ids", tensor.Int64, graph.Any))
			g.Output("rows", rows)
			g.Output("scores", rows.MatMul(table.Apply("Transpose")))
			return runModel(t, loadGraph(t, h, g), tensor.Map{"ids": must(tensor.From([]int64{20, 0, 7}, 3))})
		}
		got, want := run("tenon::Blocks"), run("DequantizePacked")
		for name, most := range map[string]float64{"rows": 0, "scores": 0.01} {
			if e := relativeError(got.Tensor(name), want.Tensor(name)); !(e <= most) {
				t.Errorf("%s of %s have an error of %g", name, format, e)
			}
		}
	}
}
