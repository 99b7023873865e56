package sandbox_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// TestMain gives the tests one cache, so that the kit is built and compiled once.
func TestMain(m *testing.M) {
	cache := must(os.MkdirTemp("", "tenon-ops"))
	defer os.RemoveAll(cache)
	os.Setenv("TENON_CACHE_DIR", cache)
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// kit is the op in testdata/kit.
func kit(t testing.TB) host.OpConfig {
	if built := os.Getenv("TENON_TEST_KIT"); built != "" { // for where there is no Go, as under Wine
		return host.OpConfig{Wasm: built}
	}
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	return host.OpConfig{Source: "testdata/kit"}
}

// open returns a host that knows the op as "subject".
func open(t testing.TB, op host.OpConfig, changes ...func(*host.Config)) *host.Host {
	t.Helper()
	config := host.Config{Ops: map[string]host.OpConfig{"subject": op}}
	for _, change := range changes {
		change(&config)
	}
	h := must(host.Open(t.Context(), config))
	t.Cleanup(func() { h.Close() })
	return h
}

// load returns the subject, with attributes as names and values in turn.
func load(t testing.TB, h *host.Host, attributes ...any) *host.Model {
	t.Helper()
	job := host.JobConfig{Op: "subject", Attrs: map[string]any{}}
	for pair := range slices.Chunk(attributes, 2) {
		job.Attrs[pair[0].(string)] = pair[1]
	}
	m, err := h.LoadPlan(t.Context(), host.PlanConfig{Jobs: []host.JobConfig{job}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func stats(h *host.Host) host.OpStats { return h.Stats().Ops["subject"] }

func vector[T tensor.Element](elements ...T) *tensor.Tensor {
	return must(tensor.From(elements, len(elements)))
}

func x(elements ...float32) tensor.Map { return tensor.Map{"x": vector(elements...)} }

// large is enough floats to be mapped, and not a whole number of pages.
const large = 100_003

func repeated(element float32, count int) []float32 { return slices.Repeat([]float32{element}, count) }

func run(t testing.TB, m *host.Model, inputs tensor.Map) tensor.Map {
	t.Helper()
	outputs, err := m.Run(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func want[T tensor.Element](t testing.TB, got tensor.Value, elements ...T) {
	t.Helper()
	if read, err := tensor.Read[T](got); err != nil || !slices.Equal(read, elements) {
		t.Errorf("got %v, %v… (%v), want %v…", got, read[:min(len(read), 8)], err, elements[:min(len(elements), 8)])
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

func eventually(t testing.TB, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}
