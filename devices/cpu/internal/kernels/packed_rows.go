package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// readRowOffsets fills r.rowOffsets, and reports whether they cover the tokens in order.
func (r *Runner) readRowOffsets(view *abi.View, tokens int) bool {
	offsets := appendInts(r.rowOffsets[:0], view, 0, view.Strides[0], view.Dims[0])
	r.rowOffsets = offsets
	return len(offsets) > 0 && offsets[0] == 0 && offsets[len(offsets)-1] == tokens && slices.IsSorted(offsets)
}

// rowReduction is ReduceRows. Its tiling cuts the output.
type rowReduction struct {
	*Engine
	tiling
	in, out simd.Grid
	offsets []int
	mean    bool
	combine simd.Binary
	divide  simd.Binary
}

func reduceRows(p abi.ReduceRows) kernel {
	fold := p.Func
	if fold == abi.Mean {
		fold = abi.Add
	}
	return func(r *Runner, call *abi.Call) error {
		in, out := &call.Inputs[0], &call.Outputs[0]
		tokens, cols := in.Dims[0], in.Dims[1]
		if !in.IsDense() || !out.IsDense() || !r.readRowOffsets(&call.Inputs[1], tokens) || !hasDims([]int{len(r.rowOffsets) - 1, cols}, *out) {
			return errUnsuited
		}
		rows := out.Dims[0]
		area := max(r.streamingGrain(in.Len())/(tokens/rows+1), min(cols, 64))
		r.rowReduction = rowReduction{
			Engine: r.Engine, tiling: tilingOfArea(rows, cols, min(area, pieceSize)),
			in: dense(in, cols), out: dense(out, cols), offsets: r.rowOffsets,
			mean: p.Func == abi.Mean, combine: r.tier.Binary[fold], divide: r.tier.Binary[abi.Div],
		}
		return r.team.For(r.rowReduction.count, &r.rowReduction)
	}
}

func (w *rowReduction) Do(task int, worker *workers.Worker) {
	b, s := w.block(task), w.scratch(worker)
	for row := b.row; row < b.row+b.rows; row++ {
		first, end, total := w.offsets[row], w.offsets[row+1], w.out.From(row, b.col)
		if first == end {
			clear(total.Floats(0, b.cols))
			continue
		}
		// A long row goes by way of subtotals, which round less.
		const batch = 256
		w.fold(total, w.in.From(first, b.col), min(batch, end-first), b.cols)
		for token := first + batch; token < end; token += batch {
			subtotal := simd.Dense(s.left[:], 0)
			w.fold(subtotal, w.in.From(token, b.col), min(batch, end-token), b.cols)
			w.combine(total, total, subtotal, 1, b.cols)
		}
		if w.mean {
			s.left[0] = float32(end - first)
			w.divide(total, total, single(&s.left[0]), 1, b.cols)
		}
	}
}

// fold stores the fold of x's rows in total.
func (w *rowReduction) fold(total, x simd.Grid, rows, cols int) {
	total.Row = 0
	copy(total.Floats(0, cols), x.Floats(0, cols))
	if rows > 1 {
		w.combine(total, total, x.From(1, 0), rows-1, cols)
	}
}
