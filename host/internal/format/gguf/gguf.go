// Package gguf reads the blocks in which GGUF files quantise weights. Each format comes
// to the same: a small integer for each element, and a scale for each group of them.
package gguf

// Format is a layout of blocks.
type Format struct {
	// A block of Bytes holds Elements, of which each Group shares a scale.
	Elements, Bytes, Group int
	// HasOffsets is set if each group also has a number to add.
	HasOffsets bool

	read func(block []byte, w Weights)
}

// Weights stand for Codes·Scales + Offsets, in float32.
type Weights struct {
	Codes           []int8
	Scales, Offsets []float32
}

// Read fills w, which is zeroed and of the right sizes, from whole blocks.
func (f *Format) Read(blocks []byte, w Weights) {
	groups := f.Elements / f.Group
	for i := range len(blocks) / f.Bytes {
		part := Weights{Codes: w.Codes[i*f.Elements:][:f.Elements], Scales: w.Scales[i*groups:][:groups]}
		if f.HasOffsets {
			part.Offsets = w.Offsets[i*groups:][:groups]
		}
		f.read(blocks[i*f.Bytes:][:f.Bytes], part)
	}
}
