package simd

// MultiplyPage is like [Tier.Multiply] for a B of float32 or float16 that is [PageTileCols] wide.
// It fetches as many bytes ahead as B has. The tier must have page tiles.
func (tier *Tier) MultiplyPage(t *Tile, rows int) {
	tiles, whole := &tier.pageTilesFloat32, rows/LowRows
	if t.B.Col != Float {
		tiles = &tier.pageTilesFloat16
	}
	count := (rows + LowRows - 1) / LowRows
	t.Cols, t.AheadStep = PageTileCols, (PageTileCols*t.B.Col+count-1)/count
	if whole > 0 {
		tiles[LowRows-1](t, whole)
	}
	if rest := rows % LowRows; rest > 0 {
		t.skipRows(rows - rest)
		tiles[rest-1](t, 1)
	}
}

// HasPageTiles reports whether [Tier.MultiplyPage] can be called, and is the quickest way for so many rows.
func (tier *Tier) HasPageTiles(rows int) bool { return rows <= tier.mostPageRows }
