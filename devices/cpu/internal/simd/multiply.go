package simd

import "unsafe"

// Pointer is the size of an entry of [Tile.A].
const Pointer = int(unsafe.Sizeof(uintptr(0)))

// evenTiles cuts rows into tiles of nearly equal height, since a very low one cannot
// keep the units busy. The tall ones have height rows, and the rest one fewer.
func evenTiles(rows int) (count, height, tall int) {
	count = (rows + TileRows - 1) / TileRows
	height = (rows + count - 1) / count
	return count, height, rows - count*(height-1)
}

// Breadth is the most panels that a tile of at most [LowRows] rows can span.
func (tier *Tier) Breadth(rows int) int { return 1 + len(tier.broadTiles[rows-1]) }

// Multiply computes rows rows of a tile's product, and meanwhile fetches the
// aheadBytes at t.Ahead. It may move A, Start, Addend and C to a later row.
func (tier *Tier) Multiply(t *Tile, rows, aheadBytes int) {
	if t.Cols > tier.Panel {
		tier.broadTiles[rows-1][t.Cols/tier.Panel-2](t, 1)
		return
	}
	vectors := (t.Cols + tier.Lanes - 1) / tier.Lanes
	count, height, tall := evenTiles(rows)
	t.spreadFetches(aheadBytes, count*t.Taps*t.Depth*vectors*tier.Lanes*Float, height)
	tier.tiles[height-1][vectors-1](t, tall)
	if tall == count {
		return
	}
	t.skipRows(tall * height)
	tier.tiles[height-2][vectors-1](t, count-tall)
}

// spreadFetches has tiles of some height fetch aheadBytes while they read readBytes of B.
func (t *Tile) spreadFetches(aheadBytes, readBytes, height int) {
	interval := CacheLine
	if height > LowRows {
		interval, aheadBytes = tallFetchInterval, aheadBytes/2
	}
	fetches := max(readBytes/interval, 1)
	t.aheadGap = aheadBytes
	t.AheadStep = min(CacheLine, (aheadBytes+fetches-1)/fetches)
}

func (t *Tile) skipRows(rows int) {
	t.A, t.C = t.A.From(0, rows), t.C.From(rows, 0)
	if t.Start.Data != nil {
		t.Start = t.Start.From(rows, 0)
	}
	if t.Addend.Data != nil {
		t.Addend = t.Addend.From(rows, 0)
	}
}
