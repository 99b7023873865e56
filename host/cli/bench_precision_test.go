package cli

import (
	"math"
	"testing"
)

func TestBenchComparesAPrecisionWithFloat32(t *testing.T) {
	tenon(t, "bench", "-c", shippedConfig, "--runs", "1", "--precision", "float32").prints("error   ", ": 0 of float32's norm")
	tenon(t, "bench", "-c", shippedConfig, "--precision", "int3").fails(exitFailure, `"int3"`, "int4")
	nan := float32(math.NaN())
	got, want := must(deviationOf(vector(3, 4.5, nan, nan), vector(3, 4, 1, nan))), deviation{Relative: 0.1, Largest: 0.5, Unmatched: 1}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
