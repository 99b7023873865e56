package simd

import "unsafe"

// SmallWeight is the largest weight of which two, times any bytes, add up within 16 bits.
// It is the bound that quantisers keep to when they are asked to reduce the range.
const SmallWeight = 64

// Integers is the routines of exact 8-bit products. They have sizes of their own, so a
// tier can borrow another's.
type Integers struct {
	// Lanes is the sums in a vector, and Panel those in a row of the widest tile.
	Lanes, Panel int
	// Group is the depth that a tile takes in one step: four bytes, or two that have
	// been widened.
	Group int
	// Stage stores x's bytes xor flip as a tile reads them, and each row's sum in sums.
	// cols is a multiple of StageWidth. If Group is 4, dst may be x.
	Stage func(dst, x Grid, sums *int32, rows, cols int, flip uint32)

	tiles [TileRows][]func(t *IntegerTile, count int)
}

// Multiply computes rows rows of a tile's product, and meanwhile fetches the aheadBytes
// at t.Ahead. It may move whatever t has for each row to a later row.
func (in *Integers) Multiply(t *IntegerTile, rows, aheadBytes int) {
	vectors := (t.Cols + in.Lanes - 1) / in.Lanes
	count, height, tall := evenTiles(rows)
	fetches := count * t.Steps
	t.AheadStep = min(CacheLine, (aheadBytes+fetches-1)/fetches)

	in.tiles[height-1][vectors-1](t, tall)
	if tall == count {
		return
	}
	done := tall * height
	t.A, t.C = t.A.From(done, 0), t.C.From(done, 0)
	t.RowZeros, t.RowSums = nth(t.RowZeros, done), nth(t.RowSums, done)
	if t.Addend.Data != nil {
		t.Addend = t.Addend.From(done, 0)
	}
	in.tiles[height-2][vectors-1](t, count-tall)
}

func nth[T any](first *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), n*int(unsafe.Sizeof(*first))))
}

// BlockRoutines read weights from their codes.
type BlockRoutines struct {
	// Unpack stores the weights as floats, in rows a panel wide.
	Unpack func(dst *float32, b *Blocks)
	// Dot adds to dst the product of the row a and DotPanels panels, for each of which b has an element.
	// It gives the bits of Unpack and a tile, which serve in its place on a tier that lacks it.
	Dot       func(dst, a *float32, b *Blocks)
	DotPanels int
}

// MostDotPanels bounds [BlockRoutines.DotPanels].
const MostDotPanels = 2
