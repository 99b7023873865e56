package kernels

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// blockAttention has the steps that take a block of one head's queries through the keys, a
// block at a time: begin, then score, weigh and mix for each block of keys, then finish.
// It keeps each query's greatest score and total weight so far, and rescales what it has
// summed when the greatest changes.
type blockAttention struct {
	*Engine
	depth, width int
	keyRows      int // in a block
	scale        float32
	multiply     simd.Binary
	subtract     simd.Binary
	greatest     simd.Fold
	exp          simd.Unary
}

// The most queries and keys in a block, and the elements of q, k or v.
const (
	blockQueries = 32 * simd.TileRows
	blockKeys    = 256
	blockFloats  = rightSize / 2
)

func (e *Engine) newBlockAttention(scale float64, depth, width int) blockAttention {
	return blockAttention{
		Engine: e, depth: depth, width: width, scale: float32(scale),
		keyRows:  min(blockKeys, blockFloats/roundUp(max(depth, width), 64)&^63),
		multiply: e.tier.Binary[abi.Mul], subtract: e.tier.Binary[abi.Sub],
		greatest: e.tier.Fold[abi.Max], exp: e.tier.Unary[abi.Exp],
	}
}

// tally is what attention knows of each query in a block.
type tally struct{ greatest, previous, shift, total []float32 }

// begin returns the queries with their columns side by side, and a tally of no keys.
func (a *blockAttention) begin(s *scratch, q simd.Grid, rows int) (simd.Grid, tally) {
	if q.Col != simd.Float {
		copied := simd.Dense(s.left[2*blockQueries*blockKeys:], a.depth)
		a.tier.Copy(copied, q, rows, a.depth)
		q = copied
	}
	memory := s.pieces[0][:]
	t := tally{memory[:rows], memory[rows:][:rows], memory[2*rows:][:rows], memory[3*rows:][:rows]}
	fill(t.greatest, float32(math.Inf(-1)))
	clear(t.total)
	return q, t
}

// score stores scale·q·kᵀ + mask. The scale goes on the packed keys.
func (a *blockAttention) score(s *scratch, scores, q, k, mask simd.Grid, rows, keys int, ready bool) {
	pointAt(s.table[:rows], q)
	for col := 0; col < keys; col += a.tier.Panel {
		cols, memory := min(a.tier.Panel, keys-col), s.right[col*a.depth:]
		panel := simd.Dense(memory, roundUp(cols, a.tier.Lanes))
		if !ready {
			a.tier.Copy(panelOf(a.tier, memory, a.depth, cols), k.From(col, 0).T(), a.depth, cols)
			a.multiply(panel, panel, single(&a.scale), 1, a.depth*panel.Row/simd.Float)
		}
		s.aim(1, a.depth, rows)
		s.tile.B, s.tile.C, s.tile.Cols = panel, scores.From(0, col), cols
		if mask.Data != nil {
			s.tile.Addend = mask.From(0, col)
		}
		a.tier.Multiply(&s.tile, rows, 0)
	}
}

// weigh turns scores into weights, and brings earlier sums to the same scale.
func (a *blockAttention) weigh(t tally, scores, out simd.Grid, keys int, first bool) {
	rows := len(t.total)
	copy(t.previous, t.greatest)
	a.greatest(&t.greatest[0], scores, rows, keys)
	for i, greatest := range t.greatest {
		// While all is masked, the weights are zeros and not NaN: a later key may count.
		t.shift[i] = max(greatest, -math.MaxFloat32)
	}
	if !first {
		factors, totals := simd.Dense(t.previous, rows), simd.Dense(t.total, rows)
		a.subtract(factors, factors, simd.Dense(t.shift, rows), 1, rows)
		a.exp(factors, factors, 1, rows)
		a.multiply(totals, totals, factors, 1, rows)
		a.multiply(out, out, perRow(t.previous), rows, a.width)
	}
	a.tier.ExpSum(scores, scores, &t.shift[0], &t.total[0], rows, keys)
}

// mix adds weights·v to out, or stores it there the first time. users is the queries that
// will read this v.
func (a *blockAttention) mix(s *scratch, out, weights, v simd.Grid, rows, keys, users int, first, ready bool) {
	pointAt(s.table[:rows], weights)
	for col := 0; col < a.width; col += a.tier.Panel {
		cols, panel := min(a.tier.Panel, a.width-col), v.From(0, col)
		if !inPlace(a.tier, v.Col, cols, users) {
			memory := s.right[blockFloats+col*keys:]
			if !ready {
				a.tier.Copy(panelOf(a.tier, memory, keys, cols), panel, keys, cols)
			}
			panel = simd.Dense(memory, roundUp(cols, a.tier.Lanes))
		}
		s.aim(1, keys, rows)
		s.tile.B, s.tile.C, s.tile.Cols = panel, out.From(0, col), cols
		if !first {
			s.tile.Start = s.tile.C
		}
		a.tier.Multiply(&s.tile, rows, 0)
	}
}

// finish divides each query's sums by its total weight.
func (a *blockAttention) finish(t tally, out simd.Grid, zeroNaN bool) {
	for i, total := range t.total {
		t.total[i] = 1 / total
		if zeroNaN && !(total > 0) {
			clear(out.Floats(i, a.width))
			t.total[i] = 0
		}
	}
	a.multiply(out, out, perRow(t.total), len(t.total), a.width)
}
