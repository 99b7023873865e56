package blocks

import (
	"encoding/binary"
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/half"
)

// addFields adds a field of so many bits to each code, shifted left. Each run of bytes
// gives its lowest fields to as many codes, then its next fields, and so on.
func addFields[T int8 | uint8](codes []T, data []byte, bits, run, shift int) {
	const eachByte = 0x0101010101010101
	into, mask := abi.Bytes(codes), uint64(1)<<bits-1
	for ; len(data) > 0; data = data[run:] {
		for low := 0; low < 8; low, into = low+bits, into[run:] {
			i := 0
			for ; i+8 <= run; i += 8 {
				fields := binary.LittleEndian.Uint64(data[i:]) >> low & (mask * eachByte)
				binary.LittleEndian.PutUint64(into[i:], binary.LittleEndian.Uint64(into[i:])|fields<<shift)
			}
			for ; i < run; i++ {
				into[i] |= data[i] >> low & byte(mask) << shift
			}
		}
	}
}

// addTrits adds digits of base 3 to the codes, and returns the rest of them. Each byte
// is a fraction of so many digits, and gives its first to the first run of codes.
func addTrits(codes []int8, data []byte, digits int) []int8 {
	for place := byte(1); digits > 0; place, digits = 3*place, digits-1 {
		for i, b := range data {
			codes[i] += int8(3 * int(b*place) >> 8)
		}
		codes = codes[len(data):]
	}
	return codes
}

func subtract(codes []int8, zero int8) {
	for i := range codes {
		codes[i] -= zero
	}
}

// lookUp fills the codes with the levels that fields of 4 bits pick.
func lookUp(codes []int8, data []byte, run int, levels *[16]int8) {
	addFields(codes, data, 4, run, 0)
	for i, field := range codes {
		codes[i] = levels[field]
	}
}

// scale fills the scales of a block's groups with multiples of one.
func scale(scales []float32, unit float32, multiples []int8) {
	for i, multiple := range multiples {
		scales[i] = unit * float32(multiple)
	}
}

func uint16At(data []byte) uint16 { return binary.LittleEndian.Uint16(data) }
func float16(data []byte) float32 { return half.FromFloat16(uint16At(data)) }

// smallFloat reads a finite float that has no sign.
func smallFloat(code, fractionBits, bias int) float32 {
	exponent, fraction := code>>fractionBits, code&(1<<fractionBits-1)
	if exponent > 0 {
		fraction += 1 << fractionBits
	}
	return float32(math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits))
}
