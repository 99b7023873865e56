// Package simd has the routines that kernels are built from, once for each
// instruction set. They check nothing, and cannot be interrupted: keep calls short.
package simd

//go:generate go run -C ../../gen . -dir ../internal/simd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// Float is the size of an element in bytes.
const Float = 4

// Unary stores a function of x. The columns of both lie side by side.
type Unary func(dst, x Grid, rows, cols int)

// Binary stores a function of a and b, row after row. The columns of dst lie side
// by side, and those of a and b do too, or are all one element.
type Binary func(dst, a, b Grid, rows, cols int)

// Fold folds each row of x, whose columns lie side by side, into an element of dst.
type Fold func(dst *float32, x Grid, rows, cols int)

// Tier is the routines for one instruction set. No size given to one is zero.
type Tier struct {
	Name string
	// Usable says whether this CPU can run the tier.
	Usable bool
	// Lanes is the elements in a vector, and Panel those in a row of the widest tile.
	Lanes, Panel int

	Unary  map[abi.Func]Unary
	Binary map[abi.Func]Binary
	Fold   map[abi.Func]Fold
	// SumSquares adds the squares of each row to dst.
	SumSquares Fold
	// ExpSum stores exp(x − shift) over x's rows in dst, and adds each row's total
	// to sums. No element of a row exceeds its shift.
	ExpSum func(dst, x Grid, shifts, sums *float32, rows, cols int)

	// Fetch starts to bring rows whose columns lie side by side into the cache.
	Fetch func(x Grid, rows, cols int)

	// Depthwise, WindowMax and WindowSum fold each channel of each window.
	Depthwise, WindowMax, WindowSum func(w *Window)
	// Strips has quicker routines than Depthwise for some widths and strides. Each
	// computes count strips in a row.
	Strips   map[[2]int]func(s *Strip, count int)
	Winograd Winograd

	// SmallIntegers is exact only for weights within ±SmallWeight. Where it has the larger
	// Group, it is the faster.
	Integers, SmallIntegers Integers
	// Blocks4 and Blocks8 read weights of 4 and of 8 bits.
	Blocks4, Blocks8  BlockRoutines
	Coded             Coded
	conversions       conversions
	float16, bfloat16 Halves

	// Spin does nothing but multiply and add, SpinFlops times for each round and
	// lane, which measures the most that the CPU can do.
	Spin func(rounds int)
	// Pause eases a loop that waits for another core.
	Pause func()

	// tiles[r-1][v-1] computes count tiles of r rows and v vectors.
	tiles [TileRows][]func(t *Tile, count int)
	// broadTiles[r-1][p-2] computes a tile of r rows and p panels, and fetches nothing ahead.
	broadTiles [LowRows][]func(t *Tile, count int)
	// sparseTiles[r-1] computes count tiles of r rows and a panel, by a list that listSteps has made.
	// A tier has those from [LowRows] up, or none.
	sparseTiles [TileRows]func(t *Tile, count int)
	listSteps   func(l *Listing)
	// pageTiles…[r-1] computes count tiles of r rows and [PageTileCols] columns, if the tier has them.
	pageTilesFloat32, pageTilesFloat16 [LowRows]func(t *Tile, count int)
	mostPageRows                       int
	// transpose stores x's columns as dst's rows, in whole squares.
	transpose func(dst, x Grid, rows, cols int)
	// copyRows, if the tier has it, spares short rows a call each.
	copyRows Unary
}

// SpinFlops is the operations on each lane in a round of [Tier.Spin].
const SpinFlops = 24

// Tiers lists the tiers of this architecture, the best first.
func Tiers() []*Tier {
	tiers, plain := vectorTiers(), portable()
	for _, tier := range tiers {
		for _, name := range []abi.Func{abi.Sin, abi.Cos} {
			tier.Unary[name] = byAngle(tier.Unary[name], plain.Unary[name])
		}
	}
	return append(tiers, plain)
}

// widestAngle is as far as the vector routines can take multiples of π away exactly.
const widestAngle = 1 << 16

// byAngle gives each row to one of two routines, by the greatest angle in it.
func byAngle(narrow, wide Unary) Unary {
	return func(dst, x Grid, rows, cols int) {
		for r := range rows {
			routine := narrow
			if slices.ContainsFunc(x.Floats(r, cols), func(a float32) bool { return a < -widestAngle || a > widestAngle }) {
				routine = wide
			}
			routine(dst.From(r, 0), x.From(r, 0), 1, cols)
		}
	}
}

// Choose returns the tier of the given name or, with none, the best that is usable.
func Choose(name string) (*Tier, error) {
	var names []string
	for _, tier := range Tiers() {
		switch {
		case tier.Usable && (name == "" || name == tier.Name):
			return tier, nil
		case name == tier.Name:
			return nil, fmt.Errorf("this CPU lacks the instructions of tier %q", name)
		}
		names = append(names, tier.Name)
	}
	return nil, fmt.Errorf("unknown tier %q: the tiers are %s", name, strings.Join(names, ", "))
}
