package gguf

import (
	"encoding/binary"
	"math"
)

// Formats are by the names that ONNX gives them. Those that pick several elements at
// once from a codebook, which are the IQ1, IQ2 and IQ3 families, are not among them.
var Formats = map[string]*Format{
	"gguf:q1_0": {128, 18, 128, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[2:], 1, 1, 1)
		subtract(w.Codes, 1)
	}},
	"gguf:q2_0": {64, 18, 64, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[2:], 2, 1, 0)
		subtract(w.Codes, 1)
	}},
	"gguf:q4_0": {32, 18, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[2:], 4, 16, 0)
		subtract(w.Codes, 8)
	}},
	"gguf:q4_1": {32, 20, 32, true, func(b []byte, w Weights) {
		w.Scales[0], w.Offsets[0] = half(b), half(b[2:])
		addFields(w.Codes, b[4:], 4, 16, 0)
	}},
	"gguf:q5_0": {32, 22, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[2:6], 1, 1, 4)
		addFields(w.Codes, b[6:], 4, 16, 0)
		subtract(w.Codes, 16)
	}},
	"gguf:q5_1": {32, 24, 32, true, func(b []byte, w Weights) {
		w.Scales[0], w.Offsets[0] = half(b), half(b[2:])
		addFields(w.Codes, b[4:8], 1, 1, 4)
		addFields(w.Codes, b[8:], 4, 16, 0)
	}},
	"gguf:q8_0": {32, 34, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[2:], 8, 32, 0)
	}},
	"gguf:q8_1": {32, 36, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		addFields(w.Codes, b[4:], 8, 32, 0)
	}},

	// In the K formats, the scales of the groups are quantised too.
	"gguf:q2_k": {256, 84, 16, true, func(b []byte, w Weights) {
		var multiples [32]int8
		addFields(multiples[:], b[:16], 4, 16, 0)
		scale(w.Scales, half(b[80:]), multiples[:16])
		scale(w.Offsets, -half(b[82:]), multiples[16:])
		addFields(w.Codes, b[16:80], 2, 32, 0)
	}},
	"gguf:q3_k": {256, 110, 16, false, func(b []byte, w Weights) {
		var multiples [16]int8
		addFields(multiples[:], b[96:104], 4, 8, 0)
		addFields(multiples[:], b[104:108], 2, 4, 4)
		subtract(multiples[:], 32)
		scale(w.Scales, half(b[108:]), multiples[:])
		addFields(w.Codes, b[:32], 1, 32, 2)
		addFields(w.Codes, b[32:96], 2, 32, 0)
		subtract(w.Codes, 4)
	}},
	"gguf:q4_k": {256, 144, 32, true, func(b []byte, w Weights) {
		readSixBitScales(b, w)
		addFields(w.Codes, b[16:], 4, 32, 0)
	}},
	"gguf:q5_k": {256, 176, 32, true, func(b []byte, w Weights) {
		readSixBitScales(b, w)
		addFields(w.Codes, b[16:48], 1, 32, 4)
		addFields(w.Codes, b[48:], 4, 32, 0)
	}},
	"gguf:q6_k": {256, 210, 16, false, func(b []byte, w Weights) {
		var multiples [16]int8
		addFields(multiples[:], b[192:208], 8, 16, 0)
		scale(w.Scales, half(b[208:]), multiples[:])
		addFields(w.Codes, b[:128], 4, 64, 0)
		addFields(w.Codes, b[128:192], 2, 32, 4)
		subtract(w.Codes, 32)
	}},
	"gguf:q8_k": {256, 292, 256, false, func(b []byte, w Weights) {
		w.Scales[0] = math.Float32frombits(binary.LittleEndian.Uint32(b))
		addFields(w.Codes, b[4:260], 8, 256, 0)
	}},

	"gguf:tq1_0": {256, 54, 256, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b[52:])
		addTrits(addTrits(addTrits(w.Codes, b[:32], 5), b[32:48], 5), b[48:52], 4)
		subtract(w.Codes, 1)
	}},
	"gguf:tq2_0": {256, 66, 256, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b[64:])
		addFields(w.Codes, b[:64], 2, 32, 0)
		subtract(w.Codes, 1)
	}},

	"gguf:iq4_nl": {32, 18, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = half(b)
		lookUp(w.Codes, b[2:], 16, &unevenLevels)
	}},
	"gguf:iq4_xs": {256, 136, 32, false, func(b []byte, w Weights) {
		var multiples [8]int8
		addFields(multiples[:], b[2:4], 2, 1, 4)
		addFields(multiples[:], b[4:8], 4, 1, 0)
		subtract(multiples[:], 32)
		scale(w.Scales, half(b), multiples[:])
		lookUp(w.Codes, b[8:], 16, &unevenLevels)
	}},
	"gguf:mxfp4": {32, 17, 32, false, func(b []byte, w Weights) {
		w.Scales[0] = float32(math.Ldexp(0.5, int(b[0])-127))
		lookUp(w.Codes, b[1:], 16, &doubledFloat4)
	}},
	"gguf:nvfp4": {64, 36, 16, false, func(b []byte, w Weights) {
		for i, code := range b[:4] {
			if code != 0x7F { // which would be NaN, and is 0
				w.Scales[i] = smallFloat(int(code&0x7F), 3, 7) / 2
			}
		}
		lookUp(w.Codes, b[4:], 8, &doubledFloat4)
	}},
}

var (
	unevenLevels = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}
	// doubledFloat4 makes integers of the values of E2M1, so its scales are halved.
	doubledFloat4 = [16]int8{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}
)

// readSixBitScales reads eight scales and eight offsets. The first four of each have a
// byte, whose top bits are those of the last four.
func readSixBitScales(b []byte, w Weights) {
	var scales, offsets [8]int8
	for i := range 4 {
		s, o, low := b[4+i], b[8+i], b[12+i]
		scales[i], scales[4+i] = int8(s&63), int8(s>>6<<4|low&15)
		offsets[i], offsets[4+i] = int8(o&63), int8(o>>6<<4|low>>4)
	}
	scale(w.Scales, half(b), scales[:])
	scale(w.Offsets, -half(b[2:]), offsets[:])
}
