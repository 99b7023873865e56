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
func (c *chain) advance(first, end int) {
	if c.lengths == nil {
		c.advanceRows(first, end-first)
		return
	}
	for row := first; row < end; row++ {
		if int64(c.time) < c.lengths[c.first+row] {
			c.advanceRows(row, 1)
		} else {
			clear(c.y.Floats(row, c.hidden))
		}
	}
}

func (c *chain) advanceRows(first, rows int) {
	f, n := &c.cellRoutines, c.hidden
	sums, h, x := c.sums.From(first, 0), c.state(0).From(first, 0), c.x.From(first, 0)
	switch c.Cell {
	case abi.RNN:
		f.activate(h, sums, rows, n)
	case abi.LSTM:
		input, output, forget, candidate, memory := sums, sums.From(0, n), sums.From(0, 2*n), sums.From(0, 3*n), c.state(1).From(first, 0)
		f.sigmoid(sums, sums, rows, 3*n)
		f.activate(candidate, candidate, rows, n)
		f.mul(memory, memory, forget, rows, n)
		f.mul(candidate, candidate, input, rows, n)
		f.add(memory, memory, candidate, rows, n)
		f.activate(h, memory, rows, n)
		f.mul(h, h, output, rows, n)
	default:
		update, reset, candidate := sums, sums.From(0, n), sums.From(0, 2*n)
		if c.Cell == abi.LateGRU {
			f.add(sums, sums, x, rows, 2*n)
			f.sigmoid(sums, sums, rows, 2*n)
			f.add(candidate, candidate, dense(&c.call.Inputs[3], 0).From(0, c.direction*n), rows, n)
			f.mul(candidate, candidate, reset, rows, n)
			f.add(candidate, candidate, x.From(0, 2*n), rows, n)
		} else if c.part == 0 {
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
		copy(c.y.Floats(first+row, n), h.Floats(row, n))
	}
}
