package simd

import (
	"math"

	"github.com/tenon-runtime/tenon/internal/half"
)

// conversions go along runs whose length is a multiple of wholeRun, and not zero.
type conversions struct {
	bounds     func(bounds *[2]float32, x *float32, n int)
	quantize   func(dst *uint8, x *float32, n int, c Coding)
	dequantize func(dst *float32, x *uint8, n int, c Coding)
	toHalf     func(dst *uint16, x *float32, n int)
}

// wholeRun is four of the widest vectors.
const wholeRun = 64

// Bounds widens a lower and an upper bound to hold x. It passes over NaN.
func (tier *Tier) Bounds(bounds *[2]float32, x []float32) {
	n := len(x) &^ (wholeRun - 1)
	if n > 0 {
		tier.conversions.bounds(bounds, &x[0], n)
	}
	widenBounds(bounds, x[n:])
}

// Quantize stores the nearest code to each x.
func (tier *Tier) Quantize(dst []uint8, x []float32, c Coding) {
	n := len(x) &^ (wholeRun - 1)
	if n > 0 {
		tier.conversions.quantize(&dst[0], &x[0], n, c)
	}
	quantize(dst[n:], x[n:], c)
}

// Dequantize stores what each code stands for.
func (tier *Tier) Dequantize(dst []float32, x []uint8, c Coding) {
	n := len(x) &^ (wholeRun - 1)
	if n > 0 {
		tier.conversions.dequantize(&dst[0], &x[0], n, c)
	}
	dequantize(dst[n:], x[n:], c)
}

// ToHalf rounds to float16s.
func (tier *Tier) ToHalf(dst []uint16, x []float32) {
	n := len(x) &^ (wholeRun - 1)
	if n > 0 {
		tier.conversions.toHalf(&dst[0], &x[0], n)
	}
	toHalf(dst[n:], x[n:])
}

func widenBounds(bounds *[2]float32, x []float32) {
	for _, v := range x {
		if v < bounds[0] {
			bounds[0] = v
		}
		if v > bounds[1] {
			bounds[1] = v
		}
	}
}

func quantize(dst []uint8, x []float32, c Coding) {
	for i, v := range x {
		code := float32(math.RoundToEven(float64(v/c.Scale))) + c.Zero
		if !(code > 0) {
			code = 0
		}
		dst[i] = uint8(min(code, 255)) ^ uint8(c.Flip)
	}
}

func dequantize(dst []float32, x []uint8, c Coding) {
	for i, code := range x {
		dst[i] = (float32(code^uint8(c.Flip)) - c.Zero) * c.Scale
	}
}

func toHalf(dst []uint16, x []float32) {
	for i, v := range x {
		dst[i] = half.ToFloat16(v)
	}
}
