package reference

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

func TestEverySmallFloatSurvivesARoundTrip(t *testing.T) {
	for dtype, format := range smallFloats {
		for code := range uint64(1) << dtype.Bits() {
			x := format.decode(code)
			back := format.encode(x)
			if back != code && (!math.IsNaN(x) || !math.IsNaN(format.decode(back))) {
				t.Fatalf("%s: %#x is %v, which is %#x", dtype, code, x, back)
			}
		}
	}
}

func TestEveryTieGoesToTheEvenNeighbour(t *testing.T) {
	for dtype, format := range smallFloats {
		for code := uint64(0); code+1 < 1<<dtype.Bits(); code++ {
			low, high := format.decode(code), format.decode(code+1)
			tie := (low + high) / 2
			if math.IsNaN(tie) || math.IsInf(tie, 0) || math.Signbit(low) != math.Signbit(high) {
				continue
			}
			even := code + code%2
			if dtype == abi.Float8E8M0 {
				even = code + 1 // its neighbours are 1 and 2 times a power of two
			}
			for x, want := range map[float64]uint64{math.Nextafter(tie, low): code, tie: even, math.Nextafter(tie, high): code + 1} {
				if got := format.encode(x); got != want {
					t.Fatalf("%s: %v is %#x, want %#x", dtype, x, got, want)
				}
			}
		}
	}
}

func TestBFloat16IsTheTopOfAFloat32(t *testing.T) {
	for code := range uint32(1 << 16) {
		got, want := smallFloats[abi.BFloat16].decode(uint64(code)), float64(math.Float32frombits(code<<16))
		if got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%#x is %v, want %v", code, got, want)
		}
	}
}
