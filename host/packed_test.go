package host_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// soilPool sets every bit of the blocks that the pool will give out next.
func soilPool() {
	var soiled []*tensor.Tensor
	for range 4096 {
		soiled = append(soiled, must(tensor.From(bytes.Repeat([]byte{0xFF}, 64), 64)))
	}
	for _, t := range soiled {
		t.Release()
	}
}

func TestTheSpareBitsOfAPackedOutputAreZero(t *testing.T) {
	for dtype, want := range map[tensor.DType]map[string][]byte{
		abi.Uint4: {"all": {0x21, 0x13, 0x02}, "first": {0x21, 0x03}},
		abi.Uint2: {"all": {0b01_11_10_01, 0b10}, "first": {0b11_10_01}},
	} {
		g := graph.New()
		all := g.Input("x", tensor.Float32, graph.Any).Cast(dtype)
		g.Output("all", all)
		g.Output("first", all.Apply("Slice", g.Ints(0), g.Ints(3)))
		h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": {Graph: g}}})
		in := tensor.Map{"x": floats([]float32{1, 2, 3, 1, 2}, 5)}
		for _, plan := range []host.PlanConfig{planned("all first", "m"), inSlices(4, planned("all", "m"))} {
			m := must(h.LoadPlan(t.Context(), plan))
			soilPool()
			out := runModel(t, m, in)
			for name := range out {
				must(0, out.Tensor(name).ViewBytes(func(got []byte) error {
					if !slices.Equal(got, want[name]) {
						t.Errorf("%s of %v has the bytes %08b, want %08b", name, dtype, got, want[name])
					}
					return nil
				}))
			}
		}
	}
}
