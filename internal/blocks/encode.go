package blocks

import (
	"math"
	"math/bits"

	"github.com/tenon-runtime/tenon/internal/half"
)

// The formats that floats can be rounded to.
const (
	Q4 = "gguf:q4_0"
	Q8 = "gguf:q8_0"
)

// Encodes reports whether [Format.Encode] may be called.
func (f *Format) Encodes() bool { return f.encode != nil }

// Encode rounds floats to a block. If one is not finite, or is so large that the scale is
// not, nothing in the block is finite.
func (f *Format) Encode(x *[Run]float32, b *Block) { f.encode(x, b) }

// extreme returns the element of the greatest magnitude, or a NaN if there is one.
func extreme(x *[Run]float32) float32 {
	var greatest uint32
	for _, v := range x {
		greatest = max(greatest, bits.RotateLeft32(math.Float32bits(v), 1)) // the sign counts least
	}
	return math.Float32frombits(bits.RotateLeft32(greatest, -1))
}

// nearest returns the code of a multiple of the scale.
func nearest(multiple float32, zero int32) int32 {
	return min(max(int32(multiple+(float32(zero)+0.5)), 0), 2*zero-1)
}

func inverseOf(x float32) float32 {
	if x == 0 {
		return 0
	}
	return 1 / x
}

// The conversions of products below forbid fused multiply-adds, so every CPU finds the same codes.

func encode8(x *[Run]float32, b *Block) {
	b.Scale = half.ToFloat16(float32(math.Abs(float64(extreme(x)))) / 127)
	inverse := inverseOf(half.FromFloat16(b.Scale))
	for i, v := range x {
		b.Codes[i] = uint8(nearest(float32(v*inverse), 128))
	}
}

// encode4 tries a few places near the code −8 for the extreme element, fits a scale to each set of
// codes, and keeps the least squared error. That brings a language model's predictions a fifth nearer.
func encode4(x *[Run]float32, b *Block) {
	top := extreme(x)
	unit, scale, best, chosen := inverseOf(top), top/-8, float32(0), float32(0)
	for _, place := range [...]float32{-8, -7.5, -7, -8.5} {
		inverse, along, squares := unit*place, float32(0), int32(0)
		for _, v := range x {
			code := nearest(float32(v*inverse), 8) - 8
			along, squares = along+float32(v*float32(code)), squares+code*code
		}
		if fitted := along / float32(squares); fitted*along > best {
			scale, best, chosen = fitted, fitted*along, inverse
		}
	}
	b.Scale = half.ToFloat16(scale)
	for i, v := range x {
		b.Codes[i] = uint8(nearest(float32(v*chosen), 8))
	}
}
