package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// After a Relu, a channel is often zero in all the rows of a tile: a third of the time in ResNet-50.
// A product lists the other steps once, and takes only those for each panel. If no weight is NaN or
// infinite, that changes no sum, but for the sign of a zero.

// The columns that must share a list to repay making it, and those that a task should have.
const leastListedCols, listedCols = 48, 128

// Listing a step costs as much as taking it for listingCols columns. Where a list has not
// repaid that, a worker makes none for its next unlistedSlices slices of the product.
const listingCols, unlistedSlices = 10, 7

// looksSparse judges a left side by the start of its first row, whose elements lie side by side.
func looksSparse(row unsafe.Pointer, depth int) bool {
	sample, zeros := unsafe.Slice((*float32)(row), min(depth, 32)), 0
	for _, x := range sample {
		if x == 0 {
			zeros++
		}
	}
	return zeros > len(sample)/8
}

// maySkip reports whether a planned product should look for steps to skip.
func (p *product) maySkip(r *Runner, pack *packs.Pack) (bool, error) {
	if !p.sparse || pack == nil || p.packed.halves != nil || p.blocks.blockCols < leastListedCols ||
		!p.tier.CanSkip(p.blocks.blockRows, p.slices.blockCols) {
		return false, nil
	}
	if pack.Finite.Load() == nil {
		finite, err := r.areFinite(unsafe.Pointer(&pack.Data[0]), len(pack.Data))
		if err != nil {
			return false, err
		}
		pack.Finite.Store(new(finite))
	}
	return *pack.Finite.Load(), nil
}

// listSteps lists those of the rows in the table, and returns their number, or −1 if skipping would not pay.
func (p *product) listSteps(s *scratch, rows int, d slice) int {
	if !p.sparse || !p.tier.CanSkip(rows, d.length) {
		return -1
	}
	if s.unlisted > 0 {
		s.unlisted--
		return -1
	}
	s.aim(d.taps, d.length, rows)
	steps := p.tier.ListSteps(s.list(), &s.listing, &s.tile, rows)
	all := ceilDiv(rows, simd.TileRows) * d.taps * d.length
	if (all-steps)*p.blocks.blockCols < all*listingCols {
		s.unlisted = unlistedSlices
	}
	if 10*steps > 9*all { // A listed step takes a tenth more instructions.
		return -1
	}
	return steps
}

// list is in the buffer that packed float32 weights leave free.
func (s *scratch) list() []uint16 { return abi.Elements[uint16](abi.Bytes(s.right[:])) }
