// Package storage hands out reference-counted blocks of shared memory.
//
// There is one pool for the whole process, so a tensor needs no host to exist and
// can go to any of them. A [Budget] is how a host limits its own share.
package storage

import (
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// A block of PagedSize bytes or more takes whole pages of PageSize, which is
// WebAssembly's, and its last page ends in zeros. So it can be mapped for an op
// without showing a neighbour.
const (
	PageSize  = 64 << 10
	PagedSize = 256 << 10
)

// Block is a run of bytes in a segment. It starts with one reference.
type Block struct {
	segment      *shm.Segment
	offset, size int
	slab         *slab // nil if the block has the segment to itself
	refs         atomic.Int64
	budget       *Budget
	allocated    cycle
	state        bool
}

// Alloc carves a block from the pool. Its contents are arbitrary.
func Alloc(size int) (*Block, error) {
	if err := CheckMachine(size); err != nil {
		return nil, err
	}
	footprint := Footprint(size)
	allocated := collector.grow(footprint)
	s, offset, err := shared.take(footprint, alignment(size))
	if err != nil {
		collector.shrink(footprint, allocated)
		return nil, err
	}
	b := &Block{segment: s.segment, offset: offset, size: size, slab: s, allocated: allocated}
	if size >= PagedSize {
		clear(s.segment.Bytes()[offset+size : offset+footprint])
	}
	b.refs.Store(1)
	return b, nil
}

// Own makes a block of the first size bytes of a segment, and closes the segment
// with the last reference.
func Own(segment *shm.Segment, size int) *Block {
	b := &Block{segment: segment, size: size}
	b.refs.Store(1)
	b.allocated = collector.grow(b.weight())
	return b
}

// ReserveState returns a block that runs may write to, in a segment from [shm.Reserve]. Its owner
// commits, counts and discards its pages.
func ReserveState(size int) (*Block, error) {
	segment, err := shm.Reserve(size)
	if err != nil {
		return nil, err
	}
	b := &Block{segment: segment, size: size, state: true}
	b.refs.Store(1)
	b.allocated = collector.grow(b.weight())
	return b, nil
}

// IsState reports whether the block is from [ReserveState].
func (b *Block) IsState() bool { return b.state }

// Footprint is how much of the pool a block of the given size takes.
func Footprint(size int) int { return RoundUp(max(size, 1), alignment(size)) }

func alignment(size int) int {
	if size >= PagedSize {
		return PageSize
	}
	return abi.Alignment
}

// RoundUp returns the first multiple of a power of two that is at least n.
func RoundUp(n, powerOfTwo int) int { return (n + powerOfTwo - 1) &^ (powerOfTwo - 1) }

// Paged reports whether a part of the block is worth mapping, and has its pages to itself.
func (b *Block) Paged(offset, size int) bool {
	return b.slab != nil && size >= PagedSize && offset%PageSize == 0 && (size%PageSize == 0 || offset+size == b.size)
}

// weight is how much the block counts towards the next collection. A segment also
// takes a descriptor, and those run out long before memory does.
func (b *Block) weight() int {
	const descriptorWeight = 256 << 10
	switch {
	case b.state: // no collection frees its pages
		return descriptorWeight
	case b.slab == nil:
		return max(b.size, descriptorWeight)
	}
	return Footprint(b.size)
}

// Bytes is the block's memory. It is valid while the caller holds a reference.
func (b *Block) Bytes() []byte {
	return b.segment.Bytes()[b.offset : b.offset+b.size : b.offset+b.size]
}

// Segment is the segment that a device must attach to reach the block.
func (b *Block) Segment() *shm.Segment { return b.segment }

// Region is the block's place, as a device is told it.
func (b *Block) Region() abi.Region {
	return abi.Region{Segment: b.segment.ID(), Offset: b.offset, Size: b.size}
}

// Writable reports whether the caller, who holds a reference, may write in place.
func (b *Block) Writable() bool { return b.refs.Load() == 1 && !b.segment.Sealed() }

// Retain adds a reference to one that the caller holds, and returns b.
func (b *Block) Retain() *Block {
	b.refs.Add(1)
	return b
}

// Release drops a reference.
func (b *Block) Release() {
	if b.refs.Add(-1) > 0 {
		return
	}
	if b.slab == nil {
		b.segment.Close()
	} else {
		shared.give(b.slab, b.offset, Footprint(b.size))
	}
	collector.shrink(b.weight(), b.allocated)
	if b.budget != nil {
		b.budget.Refund(Footprint(b.size))
	}
}
