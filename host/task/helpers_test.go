package task_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

type (
	checkpoint = checkpointtest.Checkpoint
	object     = checkpointtest.Object
)

const width = checkpointtest.Width

// must turns an error that a test does not expect into a panic, whose trace says where.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openHost(t testing.TB, config host.Config) *host.Host {
	h := must(host.Open(t.Context(), config))
	t.Cleanup(func() { h.Close() })
	return h
}

func embedder(t testing.TB, h *host.Host, c *checkpoint) *task.Embedder {
	t.Helper()
	e, err := task.NewEmbedder(t.Context(), h, ".", host.FromFS(c.FS()))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func embed(t testing.TB, e *task.Embedder, text string, settings host.Settings) []float32 {
	t.Helper()
	vectors, err := e.Embed(t.Context(), []string{text}, host.WithSettings(settings))
	if err != nil {
		t.Fatal(err)
	}
	return vectors[0]
}

func distance(a, b []float32) (largest float64) {
	if len(a) != len(b) || len(a) == 0 {
		return math.NaN()
	}
	for i := range a {
		largest = max(largest, math.Abs(float64(a[i]-b[i])))
	}
	return largest
}

func wantClose(t testing.TB, got, want []float32) {
	t.Helper()
	if !(distance(got, want) <= 1e-5) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantApart(t testing.TB, a, b []float32) {
	t.Helper()
	if !(distance(a, b) > 1e-4) {
		t.Errorf("%v and %v should differ", a, b)
	}
}

// wantLine checks that an error is one line with all the parts.
func wantLine(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got the error %v, want one line with %q", err, part)
		}
	}
}
