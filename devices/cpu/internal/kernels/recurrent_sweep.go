package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// sweep is the tiles of a step's product, aimed once for all the steps. With a few rows and
// weights in the cache, aiming a tile takes a fifth as long as running it.
type sweep struct {
	// tiles is empty if the product is not of that kind.
	tiles []simd.Tile
	left  [simd.LowRows]unsafe.Pointer
}

func (s *sweep) plan(p *product, group int, left simd.Grid, rows int) {
	s.tiles = s.tiles[:0]
	if !p.readsOnce || !p.cached || p.packed.halves != nil || p.slices.count > 1 {
		return
	}
	pointAt(s.left[:rows], left)
	t := simd.Tile{
		A:    simd.Grid{Data: unsafe.Pointer(&s.left), Col: simd.Pointer},
		Taps: 1, Depth: p.length, PanelStep: p.packed.step(),
	}
	for col := 0; col < p.right.cols; col += t.Cols {
		t.B = simd.Dense(p.packed.rows(group, col, 0, p.length))
		t.C, t.Cols = p.out.From(0, col), p.tileCols(rows, p.right.cols-col)
		s.tiles = append(s.tiles, t)
	}
}

// run does the product, with the addend that it has now.
func (s *sweep) run(p *product, rows int) {
	col := 0
	for i := range s.tiles {
		t := &s.tiles[i]
		if p.addend.Data != nil {
			t.Addend = p.addend.From(0, col)
		}
		p.tier.Multiply(t, rows, 0)
		col += t.Cols
	}
}
