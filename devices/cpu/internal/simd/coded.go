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
// A points to the first runs of rounded rows, whose B.Data is a panel of codes, and whose Depth counts
// blocks. After each run they fetch the next AheadStep bytes, for each panel.
type CodedTiles struct {
	// bySize[p-1][r-1] computes count tiles of p panels and r rows. Some sizes are missing, but
	// a breadth that has any has the height 1.
	bySize [CodedBreadth][TileRows]func(t *Tile, count int)
	// lifted says that the runs are [Lifted], and not [Rounded].
	lifted bool
}

// Coded is the routines that multiply rounded rows by codes. A tier may have none.
type Coded struct {
	Tiles map[CodeLayout]*CodedTiles
	// Rows is the height of the tallest tile. Each so many rows lie together, run by run.
	Rows int
	// SignedBytes says that codes of 8 bits are stored less 128, as signed bytes.
	SignedBytes bool

	round, lift func(dst *Rounded, x *float32, runs int, factor float32)
}

// RowAt returns where a row starts among rounded rows of so many runs.
func (c *Coded) RowAt(row, runs int) int { return row/c.Rows*c.Rows*runs + row%c.Rows }

// Rounder rounds rows as the tiles of one layout read them.
type Rounder struct {
	routine func(dst *Rounded, x *float32, runs int, factor float32)
	factor  float32
}

// Rounder returns that of a layout for which there are tiles.
func (c *Coded) Rounder(l CodeLayout) Rounder {
	// The row's sums multiply the offsets, or else take away the code that stands for 0.
	r := Rounder{c.round, 1}
	if !l.Offsets {
		r.factor = -float32(int(1) << (l.Bits - 1))
	}
	if c.Tiles[l].lifted {
		r.routine = c.lift
	}
	return r
}

// Round rounds a row of so many runs.
func (r Rounder) Round(dst *Rounded, x *float32, runs int) { r.routine(dst, x, runs, r.factor) }

// Breadth returns the most panels that a tile for so many rows can span.
func (tiles *CodedTiles) Breadth(rows int) int {
	for panels := CodedBreadth; panels > 1; panels-- {
		for _, routine := range tiles.bySize[panels-1][min(rows, TileRows)-1:] {
			if routine != nil {
				return panels
			}
		}
	}
	return 1
}

// Multiply computes rows rows of a tile's product. It may move A, Start, Addend and C to a later row.
func (tiles *CodedTiles) Multiply(t *Tile, rows int) {
	routines := &tiles.bySize[t.Cols/CodedPanel-1]
	for height := min(rows, TileRows); ; height-- {
		if routines[height-1] == nil || rows < height {
			continue
		}
		count := rows / height
		routines[height-1](t, count)
		if rows -= count * height; rows == 0 {
			return
		}
		t.skipRows(count * height)
	}
}
