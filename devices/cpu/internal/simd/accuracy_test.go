package simd

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

// The portable functions work in float64, so they are right to half a unit in the
// last place.
func TestFunctionsAreAccurateEverywhere(t *testing.T) {
	var x []float32
	for bits := uint64(0); bits < 1<<32; bits += 9973 {
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	x = append(x, float32(math.Inf(1)), float32(math.Inf(-1)), math.MaxFloat32, -math.MaxFloat32, 88.72, 88.73)
	got, want := make([]float32, len(x)), make([]float32, len(x))

	limits := map[abi.Func]struct {
		ulps float64
		// floor is an error that is always allowed, where a tiny factor is flushed to zero.
		floor float64
	}{
		abi.Exp: {2, 0}, abi.Log: {1, 0}, abi.Sin: {2, 0}, abi.Cos: {2, 0}, abi.Sign: {0, 0}, abi.Erf: {3, 0}, abi.Tanh: {3, 0},
		abi.Sigmoid: {3, 2e-38}, abi.Silu: {4, 2e-36}, abi.Gelu: {8, 2e-37},
		// Its tail magnifies the rounding of the cubic.
		abi.GeluTanh: {8, 1e-8},
	}
	for _, tier := range Tiers()[:len(vectorTiers())] {
		t.Run(tier.Name, func(t *testing.T) {
			if !tier.Usable {
				t.Skipf("this CPU cannot run the %s tier", tier.Name)
			}
			for name, limit := range limits {
				for start := 0; start < len(x); start += 100 { // so that not every row has a wide angle
					tier.Unary[name](Dense(got[start:], 0), Dense(x[start:], 0), 1, min(100, len(x)-start))
				}
				portable().Unary[name](Dense(want, 0), Dense(x, 0), 1, len(x))
				worst, at := 0.0, 0
				for i := range x {
					if e := ulps(got[i], want[i], limit.floor); e > worst {
						worst, at = e, i
					}
				}
				if worst > limit.ulps {
					t.Errorf("%s(%g) is %g, %g ulp from %g", name, x[at], got[at], worst, want[at])
				}
			}
		})
	}
}

func ulps(got, want float32, floor float64) float64 {
	g, w := float64(got), float64(want)
	if g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= floor {
		return 0
	}
	size := float32(math.Abs(w))
	distance := math.Abs(g-w) / float64(max(size-math.Nextafter32(size, 0), math.SmallestNonzeroFloat32))
	if math.IsNaN(distance) {
		return math.Inf(1)
	}
	return distance
}
