package host_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// FuzzLoadAndRun gives a host damaged models. Each may fail, but none may panic, hang,
// get past the memory limit or end the device.
func FuzzLoadAndRun(f *testing.F) {
	for i := range 4 * *seedCount {
		g := newRandomGraph(*firstSeed + i)
		g.damage()
		f.Add(onnxtest.Encode(g.model(0, len(g.nodes))))
	}
	h := openHost(f, host.Config{Limits: host.Limits{Memory: 64 << 20}})
	f.Fuzz(func(t *testing.T, file []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		m, err := h.Load(ctx, "model.onnx", host.FromFS(fstest.MapFS{"model.onnx": {Data: file}}))
		if err == nil {
			defer m.Close()
			var outputs tensor.Map
			outputs, err = m.Run(ctx, smallInputs(m))
			outputs.Release()
		}
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, host.ErrDeviceDied) {
			t.Fatal(err)
		}
	})
}

// damage changes an operator, an input, an attribute or a constant, and leaves a file
// that still parses.
func (g *randomGraph) damage() {
	node, extreme := pick(g, g.nodes...), pick[int64](g, 0, -1, 7, -9, 1<<31, 1<<40, math.MaxInt64, math.MinInt64)
	input := g.IntN(len(node.Inputs))
	switch constant := g.constants[node.Inputs[input]]; {
	case len(node.Attributes) > 0 && g.IntN(2) == 0:
		a := pick(g, node.Attributes...)
		if list, ok := a.Value.([]int64); ok {
			list[g.IntN(len(list))] = extreme
		} else {
			a.Value = extreme
		}
	case constant != nil && constant.DType == abi.Int64:
		abi.Elements[int64](constant.Data)[0] = extreme
	case g.IntN(2) == 0:
		node.Inputs[input] = pick(g, g.values...).name
	default:
		node.Op = pick(g, slices.Sorted(maps.Keys(operators.Builtin))...)
	}
}

// smallInputs returns zeros for each input that is declared small.
func smallInputs(m *host.Model) tensor.Map {
	inputs := tensor.Map{}
	for _, port := range m.Inputs() {
		for axis, size := range port.Shape {
			if size < 0 {
				port.Shape[axis] = 3
			}
		}
		if count, err := abi.Count(port.Shape); err != nil || count > 1<<16 {
			continue
		}
		if zeros, err := tensor.Zeros(port.DType, port.Shape...); err == nil {
			inputs[port.Name] = zeros
		}
	}
	return inputs
}
