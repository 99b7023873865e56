package host_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// must turns an error that a test does not expect into a panic, whose trace says where.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openHost(t testing.TB, config host.Config) *host.Host {
	t.Helper()
	h, err := host.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	return h
}

func loadGraph(t testing.TB, h *host.Host, g *graph.Graph, options ...host.LoadOption) *host.Model {
	t.Helper()
	m, err := h.LoadGraph(t.Context(), g, options...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// mapping returns the model y = f(x), for a float32 x of the given shape.
func mapping(f func(g *graph.Graph, x graph.Value) graph.Value, shape ...int) *graph.Graph {
	g := graph.New()
	g.Output("y", f(g, g.Input("x", tensor.Float32, shape...)))
	return g
}

// doubling returns the one-node model y = x + x.
func doubling(shape ...int) *graph.Graph {
	return mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Add(x) }, shape...)
}

func floats(elements []float32, shape ...int) *tensor.Tensor {
	return must(tensor.From(elements, shape...))
}

// noise returns seeded numbers between -1 and 1.
func noise(seed int, shape ...int) *tensor.Tensor {
	t, r := must(tensor.Zeros(tensor.Float32, shape...)), rand.New(rand.NewPCG(uint64(seed), 0))
	must(t, tensor.Update(t, func(elements []float32) {
		for i := range elements {
			elements[i] = 2*r.Float32() - 1
		}
	}))
	return t
}

func runModel(t testing.TB, m *host.Model, inputs tensor.Map, options ...host.RunOption) tensor.Map {
	t.Helper()
	outputs, err := m.Run(t.Context(), inputs, options...)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func wantFloats(t testing.TB, got tensor.Value, want ...float32) {
	t.Helper()
	if elements, err := tensor.Read[float32](got); err != nil || !slices.Equal(elements, want) {
		t.Errorf("got %v (%v), want %v", elements, err, want)
	}
}

// wantClose checks the shape, and that the relative L2 error is at most 1e-5.
func wantClose(t testing.TB, got, want *tensor.Tensor) {
	t.Helper()
	if !slices.Equal(got.Shape(), want.Shape()) {
		t.Fatalf("got %v, want %v", got, want)
	}
	var difference, size float64
	wanted := must(tensor.Read[float32](want))
	for i, x := range must(tensor.Read[float32](got)) {
		difference, size = math.Hypot(difference, float64(x-wanted[i])), math.Hypot(size, float64(wanted[i]))
	}
	if !(difference <= 1e-5*size) {
		t.Errorf("%v is off by %g, where the answer has size %g", got, difference, size)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// eventually waits for a condition, for far longer than it should ever take.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// benchModel returns the path of a model that `bench/run fetch` has made.
func benchModel(b *testing.B, name string) string {
	b.Helper()
	folder := os.Getenv("TENON_BENCH_MODELS")
	if folder == "" {
		b.Skip("set TENON_BENCH_MODELS to the folder that `bench/run fetch` fills")
	}
	return filepath.Join(folder, name, name+".onnx")
}

// tokens returns inputs for a BERT-like model.
func tokens(batch, length int) tensor.Map {
	ids := make([]int64, batch*length)
	for i := range ids {
		ids[i] = int64(1000 + i*7919%20000)
	}
	return tensor.Map{
		"input_ids":      must(tensor.From(ids, batch, length)),
		"attention_mask": must(tensor.From(slices.Repeat([]int64{1}, len(ids)), batch, length)),
		"token_type_ids": must(tensor.Zeros(tensor.Int64, batch, length)),
	}
}
