package kernels

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// rowwise is Softmax or Normalize: a few passes over rows that stay in the cache.
type rowwise struct {
	*Engine
	tiling
	in, out  simd.Grid
	method   func(w *rowwise, s *scratch, row, rows int)
	norm     abi.Normalize
	epilogue *epilogue

	sum, greatest      simd.Fold
	subtract, multiply simd.Binary
}

func softmax(r *Runner, call *abi.Call) error {
	r.rowwise = rowwise{method: (*rowwise).softmax}
	return r.rowwise.run(r, call, nil)
}

func normalize(p abi.Normalize, steps []step) kernel {
	return func(r *Runner, call *abi.Call) error {
		r.rowwise = rowwise{method: (*rowwise).normalize, norm: p}
		return r.rowwise.run(r, call, steps)
	}
}

func (w *rowwise) run(r *Runner, call *abi.Call, steps []step) error {
	in, out := &call.Inputs[0], &call.Outputs[0]
	last := len(in.Dims) - 1
	if last < 0 || !in.IsDense() || !out.IsDense() || !hasDims(out.Dims, call.Inputs...) {
		return errUnsuited
	}
	rows, cols := elements(in.Dims[:last]), in.Dims[last]
	w.Engine, w.in, w.out, w.epilogue = r.Engine, dense(in, cols), dense(out, cols), r.bindEpilogue(steps, call, last)
	w.sum, w.greatest = r.tier.Fold[abi.Add], r.tier.Fold[abi.Max]
	w.subtract, w.multiply = r.tier.Binary[abi.Sub], r.tier.Binary[abi.Mul]
	w.tiling = newTiling(rows, cols, evenly(rows, max(1, r.streamingGrain(rows*cols)/cols)), cols)
	return r.team.For(w.count, w)
}

func (w *rowwise) Do(task int, worker *workers.Worker) {
	b, tall := w.block(task), max(1, pieceSize/w.cols)
	for row, end := b.row, b.row+b.rows; row < end; row += tall {
		w.method(w, w.scratch(worker), row, min(tall, end-row))
	}
}

// longestRun is the most of a row that goes to a routine at once, which bounds both
// its time and its rounding.
const longestRun = 8 << 10

// inRuns calls f for each part of a row of the given length.
func inRuns(length int, f func(col, cols int)) {
	for col := 0; col < length; col += longestRun {
		f(col, min(longestRun, length-col))
	}
}

func (w *rowwise) softmax(s *scratch, row, rows int) {
	x, y := w.in.From(row, 0), w.out.From(row, 0)
	shifts, totals := s.left[:rows], s.right[:rows]
	fill(shifts, float32(math.Inf(-1)))
	clear(totals)
	inRuns(w.cols, func(col, cols int) { w.greatest(&shifts[0], x.From(0, col), rows, cols) })
	inRuns(w.cols, func(col, cols int) {
		w.tier.ExpSum(y.From(0, col), x.From(0, col), &shifts[0], &totals[0], rows, cols)
	})
	for i, total := range totals {
		totals[i] = 1 / total
	}
	inRuns(w.cols, func(col, cols int) { w.multiply(y.From(0, col), y.From(0, col), perRow(totals), rows, cols) })
}

func (w *rowwise) normalize(s *scratch, row, rows int) {
	x, y := w.in.From(row, 0), w.out.From(row, 0)
	totals, n := s.left[:rows], float32(w.cols)
	if !w.norm.RMS {
		clear(totals)
		inRuns(w.cols, func(col, cols int) { w.sum(&totals[0], x.From(0, col), rows, cols) })
		for i := range totals {
			totals[i] /= n
		}
		inRuns(w.cols, func(col, cols int) { w.subtract(y.From(0, col), x.From(0, col), perRow(totals), rows, cols) })
		x = y
	}
	clear(totals)
	inRuns(w.cols, func(col, cols int) { w.tier.SumSquares(&totals[0], x.From(0, col), rows, cols) })
	for i, total := range totals {
		totals[i] = float32(1 / math.Sqrt(float64(total/n)+w.norm.Epsilon))
	}
	inRuns(w.cols, func(col, cols int) { w.multiply(y.From(0, col), x.From(0, col), perRow(totals), rows, cols) })
	w.epilogue.finish(s, w.out, block{row, 0, rows, w.cols})
}
