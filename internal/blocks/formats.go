package blocks

import (
	"encoding/binary"
	"math"

	"github.com/tenon-runtime/tenon/internal/half"
)

// Formats are by the names that ONNX gives them. Those that pick several elements at
// once from a codebook, which are the IQ1, IQ2 and IQ3 families, are not among them.
var Formats = map[string]*Format{
	"gguf:q4_0": {Elements: 32, Bytes: 18, Group: 32, Bits: 4, encode: encode4, split: func(b []byte, w *Block) {
		w.Scale = uint16At(b)
		addFields(w.Codes[:], b[2:], 4, 16, 0)
	}},
	"gguf:q4_1": {Elements: 32, Bytes: 20, Group: 32, Bits: 4, HasOffsets: true, split: func(b []byte, w *Block) {
		w.Scale, w.Offset = uint16At(b), uint16At(b[2:])
		addFields(w.Codes[:], b[4:], 4, 16, 0)
	}},
	"gguf:q5_0": {Elements: 32, Bytes: 22, Group: 32, Bits: 5, split: func(b []byte, w *Block) {
		w.Scale = uint16At(b)
		addFields(w.Codes[:], b[2:6], 1, 1, 4)
		addFields(w.Codes[:], b[6:], 4, 16, 0)
	}},
	"gguf:q5_1": {Elements: 32, Bytes: 24, Group: 32, Bits: 5, HasOffsets: true, split: func(b []byte, w *Block) {
		w.Scale, w.Offset = uint16At(b), uint16At(b[2:])
		addFields(w.Codes[:], b[4:8], 1, 1, 4)
		addFields(w.Codes[:], b[8:], 4, 16, 0)
	}},
	"gguf:q8_0": {Elements: 32, Bytes: 34, Group: 32, Bits: 8, encode: encode8, split: func(b []byte, w *Block) {
		w.Scale = uint16At(b)
		for i, code := range b[2:34] {
			w.Codes[i] = code ^ 0x80
		}
	}},

	// In the K formats, the scales of the groups are quantised too.
	"gguf:q2_k": {Elements: 256, Bytes: 84, Group: 16, Bits: 2, HasOffsets: true, split: func(b []byte, w *Block) {
		w.Scale, w.Offset = uint16At(b[80:]), uint16At(b[82:])^half.Sign
		for i, both := range b[:16] {
			w.Scales[i], w.Offsets[i] = int8(both&15), int8(both>>4)
		}
		addFields(w.Codes[:], b[16:80], 2, 32, 0)
	}},
	"gguf:q3_k": {Elements: 256, Bytes: 110, Group: 16, Bits: 3, split: func(b []byte, w *Block) {
		w.Scale = uint16At(b[108:])
		addFields(w.Scales[:], b[96:104], 4, 8, 0)
		addFields(w.Scales[:], b[104:108], 2, 4, 4)
		subtract(w.Scales[:], 32)
		addFields(w.Codes[:], b[:32], 1, 32, 2)
		addFields(w.Codes[:], b[32:96], 2, 32, 0)
	}},
	"gguf:q4_k": {Elements: 256, Bytes: 144, Group: 32, Bits: 4, HasOffsets: true, split: func(b []byte, w *Block) {
		splitSixBitScales(b, w)
		addFields(w.Codes[:], b[16:], 4, 32, 0)
	}},
	"gguf:q5_k": {Elements: 256, Bytes: 176, Group: 32, Bits: 5, HasOffsets: true, split: func(b []byte, w *Block) {
		splitSixBitScales(b, w)
		addFields(w.Codes[:], b[16:48], 1, 32, 4)
		addFields(w.Codes[:], b[48:], 4, 32, 0)
	}},
	"gguf:q6_k": {Elements: 256, Bytes: 210, Group: 16, Bits: 6, split: func(b []byte, w *Block) {
		w.Scale = uint16At(b[208:])
		addFields(w.Scales[:], b[192:208], 8, 16, 0)
		addFields(w.Codes[:], b[:128], 4, 64, 0)
		addFields(w.Codes[:], b[128:192], 2, 32, 4)
	}},

	// The rest are not regular.
	"gguf:q1_0": {Elements: 128, Bytes: 18, Group: 128, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b)
		addFields(w.Codes, b[2:], 1, 1, 1)
		subtract(w.Codes, 1)
	}},
	"gguf:q2_0": {Elements: 64, Bytes: 18, Group: 64, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b)
		addFields(w.Codes, b[2:], 2, 1, 0)
		subtract(w.Codes, 1)
	}},
	"gguf:q8_1": {Elements: 32, Bytes: 36, Group: 32, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b)
		addFields(w.Codes, b[4:], 8, 32, 0)
	}},
	"gguf:q8_k": {Elements: 256, Bytes: 292, Group: 256, read: func(b []byte, w Weights) {
		w.Scales[0] = math.Float32frombits(binary.LittleEndian.Uint32(b))
		addFields(w.Codes, b[4:260], 8, 256, 0)
	}},
	"gguf:tq1_0": {Elements: 256, Bytes: 54, Group: 256, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b[52:])
		addTrits(addTrits(addTrits(w.Codes, b[:32], 5), b[32:48], 5), b[48:52], 4)
		subtract(w.Codes, 1)
	}},
	"gguf:tq2_0": {Elements: 256, Bytes: 66, Group: 256, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b[64:])
		addFields(w.Codes, b[:64], 2, 32, 0)
		subtract(w.Codes, 1)
	}},
	"gguf:iq4_nl": {Elements: 32, Bytes: 18, Group: 32, read: func(b []byte, w Weights) {
		w.Scales[0] = float16(b)
		lookUp(w.Codes, b[2:], 16, &unevenLevels)
	}},
	"gguf:iq4_xs": {Elements: 256, Bytes: 136, Group: 32, read: func(b []byte, w Weights) {
		var multiples [8]int8
		addFields(multiples[:], b[2:4], 2, 1, 4)
		addFields(multiples[:], b[4:8], 4, 1, 0)
		subtract(multiples[:], 32)
		scale(w.Scales, float16(b), multiples[:])
		lookUp(w.Codes, b[8:], 16, &unevenLevels)
	}},
	"gguf:mxfp4": {Elements: 32, Bytes: 17, Group: 32, read: func(b []byte, w Weights) {
		w.Scales[0] = float32(math.Ldexp(0.5, int(b[0])-127))
		lookUp(w.Codes, b[1:], 16, &doubledFloat4)
	}},
	"gguf:nvfp4": {Elements: 64, Bytes: 36, Group: 16, read: func(b []byte, w Weights) {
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

// splitSixBitScales reads eight scales and eight offsets. The first four of each have a
// byte, whose top bits are those of the last four.
func splitSixBitScales(b []byte, w *Block) {
	w.Scale, w.Offset = uint16At(b), uint16At(b[2:])^half.Sign
	for i := range 4 {
		s, o, low := b[4+i], b[8+i], b[12+i]
		w.Scales[i], w.Scales[4+i] = int8(s&63), int8(s>>6<<4|low&15)
		w.Offsets[i], w.Offsets[4+i] = int8(o&63), int8(o>>6<<4|low>>4)
	}
}
