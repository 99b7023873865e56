package simd

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/half"
)

// Halves is the routines that read one of the 16-bit floats.
type Halves struct {
	// Tiles[r-1][p-1] computes a tile of r rows and p whole panels, and widens B as it loads it.
	// It ignores Ahead. A tier has none, or one for each p up to [Tier.Breadth].
	Tiles [LowRows][]func(t *Tile, count int)

	// vector, which may be nil, takes a multiple of wholeRun elements, and plain any number.
	vector func(dst *float32, x *uint16, n int)
	plain  func(dst []float32, x []uint16)
}

// Halves returns the routines of a dtype, or nil if it is not a 16-bit float.
func (tier *Tier) Halves(dtype abi.DType) *Halves {
	switch dtype {
	case abi.Float16:
		return &tier.float16
	case abi.BFloat16:
		return &tier.bfloat16
	}
	return nil
}

// Widen converts x to float32s.
func (h *Halves) Widen(dst []float32, x []uint16) {
	n := 0
	if h.vector != nil && len(x) >= wholeRun {
		n = len(x) &^ (wholeRun - 1)
		h.vector(&dst[0], &x[0], n)
	}
	h.plain(dst[n:], x[n:])
}

func fromFloat16(dst []float32, x []uint16) {
	for i, h := range x {
		dst[i] = half.FromFloat16(h)
	}
}

func fromBFloat16(dst []float32, x []uint16) {
	for i, h := range x {
		dst[i] = half.FromBFloat16(h)
	}
}
