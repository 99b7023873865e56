// Package blocks reads and writes the blocks in which GGUF files quantise weights. Each format
// comes to the same: a small integer for each element, and a scale for each group of them.
// The compiler, the reference kernels and the CPU device call it.
package blocks

import "github.com/tenon-runtime/tenon/internal/half"

// Format is a layout of blocks.
type Format struct {
	// A block of Bytes holds Elements, of which each Group shares a scale.
	Elements, Bytes, Group int
	// HasOffsets is set if each group also has a number to add.
	HasOffsets bool
	// Bits is the width of the codes if the format is regular, and otherwise 0. A regular
	// format's blocks each come to a [Block], and products can read it.
	Bits int

	split  func(data []byte, b *Block)  // for a regular format
	read   func(data []byte, w Weights) // for any other
	encode func(x *[Run]float32, b *Block)
}

// Run divides the elements in a block of every regular format.
const Run = 32

// Block is a block of a regular format, taken apart. Element i, of group g, stands for
// (Codes[i] − zero)·Scale·Scales[g] + Offset·Offsets[g].
type Block struct {
	Codes [256]uint8
	// Scale and Offset are float16s.
	Scale, Offset uint16
	// Scales and Offsets count as 1 in a format whose block is one group.
	Scales, Offsets [16]int8
}

// Zero is the code that stands for 0, or for the offset, in a regular format.
func (f *Format) Zero() int {
	if f.HasOffsets {
		return 0
	}
	return 1 << (f.Bits - 1)
}

// Groups is how many a block has.
func (f *Format) Groups() int { return f.Elements / f.Group }

// Split takes apart the block that data starts with.
func (f *Format) Split(data []byte, b *Block) {
	clear(b.Codes[:f.Elements])
	b.Scales, b.Offsets = [16]int8{}, [16]int8{}
	f.split(data[:f.Bytes], b)
}

// factors returns the scale and the offset of a group.
func (f *Format) factors(b *Block, group int) (scale, offset float32) {
	scale, offset = half.FromFloat16(b.Scale), half.FromFloat16(b.Offset)
	if f.Elements == f.Group {
		return scale, offset
	}
	return scale * float32(b.Scales[group]), offset * float32(b.Offsets[group])
}

// Decode stores the numbers that a block stands for.
func (f *Format) Decode(dst []float32, b *Block) {
	zero := f.Zero()
	for group := range f.Groups() {
		scale, offset := f.factors(b, group)
		y := dst[group*f.Group:][:f.Group]
		for i, code := range b.Codes[group*f.Group:][:f.Group] {
			y[i] = float32(float32(int(code)-zero) * scale) // the conversion forbids a fused multiply-add
			if f.HasOffsets {
				y[i] += offset
			}
		}
	}
}

// Weights stand for Codes·Scales + Offsets, in float32.
type Weights struct {
	Codes           []int8
	Scales, Offsets []float32
}

// Read fills w, which is zeroed and of the right sizes, from whole blocks of any format.
func (f *Format) Read(data []byte, w Weights) {
	var b Block
	for i := range len(data) / f.Bytes {
		block, first := data[i*f.Bytes:][:f.Bytes], i*f.Groups()
		codes := w.Codes[i*f.Elements:][:f.Elements]
		if f.Bits == 0 {
			f.read(block, Weights{Codes: codes, Scales: w.Scales[first:][:f.Groups()]})
			continue
		}
		f.Split(block, &b)
		for k := range codes {
			codes[k] = int8(int(b.Codes[k]) - f.Zero())
		}
		for group := range f.Groups() {
			scale, offset := f.factors(&b, group)
			w.Scales[first+group] = scale
			if f.HasOffsets {
				w.Offsets[first+group] = offset
			}
		}
	}
}
