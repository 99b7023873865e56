package kernels

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// cellRoutines are what a step does after its product.
type cellRoutines struct {
	sigmoid, activate simd.Unary
	add, sub, mul     simd.Binary
}

func newCellRoutines(tier *simd.Tier, f abi.Func) cellRoutines {
	return cellRoutines{tier.Unary[abi.Sigmoid], tier.Unary[f], tier.Binary[abi.Add], tier.Binary[abi.Sub], tier.Binary[abi.Mul]}
}

// advance does what follows the product at hand, for the rows from first up to end.
func (d *direction) advance(first, end int) {
	if d.lengths == nil {
		d.advanceRows(first, end-first)
		return
	}
	for row := first; row < end; row++ {
		if int64(d.time) < d.lengths[row] {
			d.advanceRows(row, 1)
		} else {
			clear(d.y.Floats(row, d.hidden))
		}
	}
}

func (d *direction) advanceRows(first, rows int) {
	f, n := &d.cellRoutines, d.hidden
	sums, h, x := d.sums.From(first, 0), d.h.From(first, 0), d.x.From(first, 0)
	switch d.Cell {
	case abi.RNN:
		f.activate(h, sums, rows, n)
	case abi.LSTM:
		input, output, forget, candidate, c := sums, sums.From(0, n), sums.From(0, 2*n), sums.From(0, 3*n), d.c.From(first, 0)
		f.sigmoid(sums, sums, rows, 3*n)
		f.activate(candidate, candidate, rows, n)
		f.mul(c, c, forget, rows, n)
		f.mul(candidate, candidate, input, rows, n)
		f.add(c, c, candidate, rows, n)
		f.activate(h, c, rows, n)
		f.mul(h, h, output, rows, n)
	default:
		update, reset, candidate := sums, sums.From(0, n), sums.From(0, 2*n)
		if d.Cell == abi.LateGRU {
			f.add(sums, sums, x, rows, 2*n)
			f.sigmoid(sums, sums, rows, 2*n)
			f.add(candidate, candidate, dense(&d.call.Inputs[3], 0).From(0, d.index*n), rows, n)
			f.mul(candidate, candidate, reset, rows, n)
			f.add(candidate, candidate, x.From(0, 2*n), rows, n)
		} else if d.part == 0 {
			f.sigmoid(sums, sums, rows, 2*n)
			f.mul(reset, reset, h, rows, n) // the left side of the second product
			return
		}
		f.activate(candidate, candidate, rows, n)
		f.sub(h, h, candidate, rows, n)
		f.mul(h, h, update, rows, n)
		f.add(h, h, candidate, rows, n)
	}
	for row := range rows {
		copy(d.y.Floats(first+row, n), h.Floats(row, n))
	}
}
