package half

import (
	"fmt"
	"math"
	"testing"
)

func TestFromFloat16(t *testing.T) {
	for code, want := range map[uint16]string{0x3C00: "1", 0x8001: "-5.9604645e-08", 0x7BFF: "65504", 0xFC00: "-Inf", 0x7C01: "NaN"} {
		if got := fmt.Sprint(FromFloat16(code)); got != want {
			t.Errorf("%#x is %s, want %s", code, got, want)
		}
	}
}

func TestEveryNumberComesBack(t *testing.T) {
	for i := range 1 << 16 {
		code := uint16(i)
		if x := FromFloat16(code); !math.IsNaN(float64(x)) && ToFloat16(x) != code {
			t.Fatalf("the float16 %#x comes back as %#x", code, ToFloat16(x))
		}
		if x := FromBFloat16(code); !math.IsNaN(float64(x)) && ToBFloat16(x) != code {
			t.Fatalf("the bfloat16 %#x comes back as %#x", code, ToBFloat16(x))
		}
	}
}
