// Package half converts single numbers between float32 and the bits of the 16-bit floats.
package half

import "math"

// The bits of a float16 lie 13 places below those of a float32, whose exponent has a
// bias greater by 112.
const (
	shift    = 13
	infinity = 0x7c00
	nan      = 0x7e00
	// Sign is the sign bit of both 16-bit floats.
	Sign = 0x8000
)

// FromFloat16 widens a float16.
func FromFloat16(h uint16) float32 {
	bits := uint32(h&^Sign) << shift
	if h&infinity == infinity {
		bits |= 0xff << 23
	} else {
		bits = math.Float32bits(math.Float32frombits(bits) * 0x1p112)
	}
	return math.Float32frombits(bits | uint32(h&Sign)<<16)
}

// ToFloat16 rounds to the nearest float16.
func ToFloat16(x float32) uint16 {
	size, sign := math.Abs(float64(x)), uint16(math.Float32bits(x)>>16)&Sign
	switch {
	case math.IsNaN(size):
		return sign | nan
	case size < 0x1p-14: // subnormal
		return sign | uint16(math.RoundToEven(size*0x1p24))
	}
	return sign | uint16(min(roundBits(math.Float32bits(float32(size))-112<<23, shift), infinity))
}

// FromBFloat16 widens a bfloat16.
func FromBFloat16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// ToBFloat16 rounds to the nearest bfloat16.
func ToBFloat16(x float32) uint16 {
	if math.IsNaN(float64(x)) {
		return 0x7fc0
	}
	return uint16(roundBits(math.Float32bits(x), 16))
}

// roundBits drops the lowest n bits, rounding to the nearest and ties to even.
func roundBits(bits uint32, n int) uint32 { return (bits + 1<<(n-1) - 1 + bits>>n&1) >> n }
