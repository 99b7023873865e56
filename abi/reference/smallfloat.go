package reference

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

// smallFloat is a floating-point format that Go lacks.
type smallFloat interface {
	decode(code uint64) float64
	// encode rounds to the nearest, ties to even.
	encode(x float64) uint64
}

var smallFloats = map[abi.DType]smallFloat{
	abi.Float16:        &format{mantissa: 10, bias: 15, sign: 0x8000, largest: 0x7bff, overflow: 0x7c00, nan: 0x7e00},
	abi.BFloat16:       &format{mantissa: 7, bias: 127, sign: 0x8000, largest: 0x7f7f, overflow: 0x7f80, nan: 0x7fc0},
	abi.Float8E5M2:     &format{mantissa: 2, bias: 15, sign: 0x80, largest: 0x7b, overflow: 0x7c, nan: 0x7e},
	abi.Float8E4M3FN:   &format{mantissa: 3, bias: 7, sign: 0x80, largest: 0x7e, overflow: 0x7f, nan: 0x7f},
	abi.Float8E5M2FNUZ: &format{mantissa: 2, bias: 16, sign: 0x80, largest: 0x7f, overflow: 0x80, nan: 0x80, oneZero: true},
	abi.Float8E4M3FNUZ: &format{mantissa: 3, bias: 8, sign: 0x80, largest: 0x7f, overflow: 0x80, nan: 0x80, oneZero: true},
	// It has neither ∞ nor NaN, so it saturates, and NaN becomes a zero.
	abi.Float4E2M1: &format{mantissa: 1, bias: 1, sign: 0x8, largest: 0x7, overflow: 0x7, nan: 0x8},
	abi.Float8E8M0: powerOfTwo{},
}

// format is a float with a sign, an exponent, a mantissa and subnormal numbers.
type format struct {
	mantissa int    // its width in bits
	bias     int    // of the exponent
	sign     uint64 // the sign bit
	largest  uint64 // the code of the largest finite value
	overflow uint64 // the code given to anything larger: ∞ if there is one
	nan      uint64 // the code given to NaN
	oneZero  bool   // the code that would be −0 is NaN
}

func (f *format) decode(code uint64) float64 {
	var x float64
	switch magnitude := code &^ f.sign; {
	case f.oneZero && code == f.nan:
		return math.NaN()
	case magnitude <= f.largest:
		// Subnormal numbers are spaced as those of the lowest normal exponent.
		exponent := max(int(magnitude>>f.mantissa), 1)
		steps := int(magnitude) - (exponent-1)<<f.mantissa
		x = float64(steps) * exp2(exponent-f.bias-f.mantissa)
	case magnitude == f.overflow && f.overflow != f.nan:
		x = math.Inf(1)
	default:
		return math.NaN()
	}
	return math.Float64frombits(math.Float64bits(x) | truth(code&f.sign != 0)<<63)
}

func (f *format) encode(x float64) uint64 {
	if math.IsNaN(x) {
		return f.nan
	}
	magnitude := min(math.Abs(x), 0x1p200) // too large for every format, yet finite
	exponent := max(exponentOf(magnitude)+f.bias, 1)
	steps := math.RoundToEven(magnitude * exp2(f.mantissa+f.bias-exponent))
	// A mantissa that rounds up to 2 carries into the exponent.
	code := uint64((exponent-1)<<f.mantissa + int(steps))
	switch {
	case code > f.largest:
		code = f.overflow
	case code == 0 && f.oneZero:
		return 0
	}
	return code | truth(math.Signbit(x))*f.sign
}

// powerOfTwo is Float8E8M0, which is all exponent. It has no sign and no zero, and
// whatever lies outside its range is NaN.
type powerOfTwo struct{}

func (powerOfTwo) decode(code uint64) float64 {
	if code == 0xff {
		return math.NaN()
	}
	return exp2(int(code) - 127)
}

func (powerOfTwo) encode(x float64) uint64 {
	if x >= 0x1p-127 && x < 0x1.8p127 {
		exponent := exponentOf(x)
		return uint64(exponent+127) + truth(x >= 1.5*exp2(exponent))
	}
	return 0xff
}

func exp2(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

// exponentOf returns ⌊log₂ x⌋ for a normal x > 0, and −1023 for anything smaller.
func exponentOf(x float64) int { return int(math.Float64bits(x)>>52) - 1023 }
