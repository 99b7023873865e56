// Package pages takes private memory straight from the system, in huge pages
// where it can, so that it costs the collector nothing and can be given back at once.
package pages

import (
	"fmt"
	"unsafe"
)

const (
	hugePage  = 2 << 20
	cacheLine = 64
)

// Block is a run of memory that starts on a cache line. The zero Block is empty.
type Block struct {
	// Data is all zeros at first.
	Data    []byte
	mapping []byte
}

// Allocate returns a block of at least size bytes.
func Allocate(size int) (Block, error) {
	if size == 0 {
		return Block{}, nil
	}
	align := cacheLine
	if size >= hugePage/2 {
		align = hugePage
		size = (size + hugePage - 1) &^ (hugePage - 1)
	}
	// What the alignment skips is never touched, so it takes no memory.
	mapping, err := reserve(size + align)
	if err != nil {
		return Block{}, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	skip := int(-uintptr(unsafe.Pointer(&mapping[0])) & uintptr(align-1))
	data := mapping[skip : skip+size : skip+size]
	if size >= hugePage {
		preferHuge(data)
	}
	return Block{Data: data, mapping: mapping}, nil
}

// UseSmallPages is for a new block whose user must give way quickly. The first touch of a
// huge page cannot be interrupted, and in a virtual machine can take milliseconds.
func (b *Block) UseSmallPages() { preferSmall(b.Data) }

// Free gives the memory back and leaves the block empty.
func (b *Block) Free() {
	if b.mapping != nil {
		release(b.mapping)
	}
	*b = Block{}
}
