package cpu_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func allCases() []testCase {
	return slices.Concat(matMulCases(), sparseCases(), mixedCases(), convCases(), poolCases(), regionCases(), attentionCases(), packedCases(), pagedCases(), recurrentCases(), rowCases(), elementwiseCases(), movementCases(),
		indexedCases(), orderCases(), exactCases(), untunedCases(), conversionCases(), integerCases(), blockCases(), codedCases())
}

func TestKernelsAgreeWithTheReference(t *testing.T) { checkCases(t, allCases()) }

func TestAnOutlierChangesOnlyTheOutputsThatReadIt(t *testing.T) { checkCases(t, outlierCases()) }

func checkCases(t *testing.T, cases []testCase) {
	wanted := make([][]byte, len(cases)) // each is computed when first needed, so that a run of a few cases is quick
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		// One stream runs them all, so that what a kernel leaves behind would show.
		for _, threads := range []int{1, 3} {
			device := newDevice(t, tier.Name, threads)
			stream := newStream(t, device, abi.Normal)
			for i, c := range cases {
				t.Run(fmt.Sprintf("%d threads/%s", threads, c.name), func(t *testing.T) {
					job := c.job(t, device, threads > 1)
					if err := stream.Run(job); err != nil {
						t.Fatal(err)
					}
					if wanted[i] == nil {
						wanted[i] = bytes.Clone(c.reference(t))
					}
					agree(t, job.Binding.Calls[0].Outputs[0], wanted[i])
				})
			}
		}
	})
}

func TestWarmRunsAllocateNothing(t *testing.T) {
	device := newDevice(t, "", 2)
	stream := newStream(t, device, abi.Normal)
	for _, c := range append(allCases(), outlierCases()...) {
		if c.plain {
			continue
		}
		job := c.job(t, device, false)
		if n := testing.AllocsPerRun(5, func() { must(0, stream.Run(job))(t) }); n != 0 {
			t.Errorf("%s: %v allocations in a run", c.name, n)
		}
	}
}

func (c testCase) reference(t testing.TB) []byte {
	_, binding := c.bind(t, false)
	if err := reference.Run(&binding.Calls[0]); err != nil {
		t.Fatalf("%s: %v", c.name, err)
	}
	return binding.Calls[0].Outputs[0].Data
}

// agree compares whole buffers. A float32 may be off by a small part of its own size
// or of a typical one, since sums cancel.
func agree(t testing.TB, got abi.View, want []byte) {
	t.Helper()
	const tolerance = 2e-5
	if bytes.Equal(got.Data, want) {
		return
	}
	if got.DType != abi.Float32 {
		t.Errorf("got %.64x, want %.64x", got.Data, want)
		return
	}
	var sizes []float64
	for _, w := range abi.Elements[float32](want) {
		if size := math.Abs(float64(w)); size > 0 && !math.IsInf(size, 0) {
			sizes = append(sizes, size)
		}
	}
	typical := 0.0
	slices.Sort(sizes)
	if len(sizes) > 0 {
		typical = sizes[len(sizes)/2]
	}
	for i, value := range abi.Elements[float32](got.Data) {
		g, w := float64(value), float64(abi.Elements[float32](want)[i])
		near := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(math.Abs(w)+typical)
		if g != w && !near && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Errorf("element %d of %v is %g, want %g", i, got.Dims, g, w)
			return
		}
	}
}
