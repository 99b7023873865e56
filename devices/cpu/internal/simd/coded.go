package simd

// CodeLayout is what a tile needs to know of a block format.
//
// A panel holds [CodedPanel] columns of weights, block after block, and every list in it has an entry
// for each column. A block starts with a list of float16 scales and, with Offsets, one of offsets.
// Then come its runs of [Run] elements.
//
// With Multiples, a block has 8 runs, and each starts with lists of signed bytes: for each group, the
// multiples of the scale and then any of the offset. Otherwise a block is one run and one group.
//
// The unsigned codes follow, cut into planes of 8, 4, 2 and 1 bits, from their lowest bits up. A plane
// of w bits is w lists of 4 bytes. Byte i of these, seen as one number of 8·w bits, has w bits of each
// of the run's codes i, i+4, i+8 and so on.
type CodeLayout struct {
	Bits, Group        int
	Multiples, Offsets bool
}

// CodedTiles multiply by whole panels of one layout. They take a [Tile] with one tap, whose
// A points to [Rounded] runs, whose B.Data is a panel of codes, and whose Depth counts blocks.
//
// The factor in A's sums is 1 if the layout has offsets, and otherwise −2^(Bits−1).
type CodedTiles struct {
	// narrow[r-1] computes count tiles of r rows, and broad a tile of one row and [CodedBreadth] panels.
	narrow [CodedRows]func(t *Tile, count int)
	broad  func(t *Tile, count int)
}

// Coded is the routines that multiply rounded rows by codes. A tier may have none.
type Coded struct {
	// Round rounds so many runs of x.
	Round func(dst *Rounded, x *float32, runs int, factor float32)
	Tiles map[CodeLayout]*CodedTiles
}

// Multiply computes rows rows of a tile's product. It may move A, Start, Addend and C to a later row.
func (tiles *CodedTiles) Multiply(t *Tile, rows int) {
	if t.Cols > CodedPanel {
		tiles.broad(t, 1)
		return
	}
	done := rows / CodedRows * CodedRows
	if done > 0 {
		tiles.narrow[CodedRows-1](t, rows/CodedRows)
	}
	if done < rows {
		t.skipRows(done)
		tiles.narrow[rows-done-1](t, 1)
	}
}
