package gguf

import (
	"encoding/binary"
	"math"
	"slices"
)

// addFields adds a field of so many bits to each code, shifted left. Each run of bytes
// gives its lowest fields to as many codes, then its next fields, and so on.
func addFields(codes []int8, data []byte, bits, run, shift int) {
	for bytes := range slices.Chunk(data, run) {
		for low := 0; low < 8; low += bits {
			for i, b := range bytes {
				codes[i] += int8(b >> low & (1<<bits - 1) << shift)
			}
			codes = codes[run:]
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

// half reads a float16.
func half(data []byte) float32 {
	code := binary.LittleEndian.Uint16(data)
	x := smallFloat(int(code&0x7FFF), 10, 15)
	if code&0x7C00 == 0x7C00 {
		x = math.Float32frombits(0x7F800000 | uint32(code&0x3FF)<<13)
	}
	if code&0x8000 != 0 {
		return -x
	}
	return x
}

// smallFloat reads a finite float that has no sign.
func smallFloat(code, fractionBits, bias int) float32 {
	exponent, fraction := code>>fractionBits, code&(1<<fractionBits-1)
	if exponent > 0 {
		fraction += 1 << fractionBits
	}
	return float32(math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits))
}
