package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// reduction folds the middle axis of [rows, size, cols]. Its tiling cuts the output.
type reduction struct {
	*Engine
	tiling
	in, out  simd.Grid // in has a row for each of rows·size
	size     int
	mean     bool
	identity float32
	fold     simd.Fold
	combine  simd.Binary
	// plain, unless it is nil, stands in for vector routines.
	plain plainFold
}

func (b *builder) reduce(p abi.Reduce, dtype abi.DType) kernel {
	prepared, name := reduction{Engine: b.Engine, mean: p.Func == abi.Mean}, p.Func
	switch name {
	case abi.Mean:
		name = abi.Add
	case abi.Max:
		prepared.identity = float32(math.Inf(-1))
	case abi.Min:
		prepared.identity = float32(math.Inf(1))
	}
	prepared.fold, prepared.combine = b.tier.Fold[name], b.tier.Binary[name]
	if dtype != abi.Float32 || prepared.fold == nil {
		if prepared.plain = plainReduction(name, dtype); prepared.plain == nil {
			return nil
		}
	}
	return func(r *Runner, call *abi.Call) error {
		in, out := &call.Inputs[0], &call.Outputs[0]
		rows, size, cols := elements(in.Dims[:p.First]), elements(in.Dims[p.First:p.Last+1]), elements(in.Dims[p.Last+1:])
		if size == 0 || out.Len() != rows*cols || !in.IsDense() || !out.IsDense() {
			return errUnsuited
		}
		w := &r.reduction
		*w = prepared
		w.in, w.out, w.size = dense(in, cols), dense(out, cols), size
		area := max(r.streamingGrain(in.Len())/size, min(cols, 64))
		w.tiling = tilingOfArea(rows, cols, min(area, pieceSize))
		return r.team.For(w.count, w)
	}
}

func (w *reduction) Do(task int, worker *workers.Worker) {
	// A block is whole rows or part of one, so its elements lie side by side.
	b := w.block(task)
	if w.plain != nil {
		w.plain(w, b, unsafe.Pointer(&w.scratch(worker).left))
		return
	}
	totals := w.out.From(b.row, b.col).Floats(0, b.rows*b.cols)
	fill(totals, w.identity)
	if w.cols == 1 {
		x := w.in.From(b.row*w.size, 0)
		x.Row *= w.size
		inRuns(w.size, func(col, cols int) { w.fold(&totals[0], x.From(0, col), b.rows, cols) })
	} else {
		for i := range b.rows {
			w.foldRows(w.scratch(worker), w.out.From(b.row+i, b.col), w.in.From((b.row+i)*w.size, b.col), b.cols)
		}
	}
	if w.mean {
		for i := range totals {
			totals[i] /= float32(w.size)
		}
	}
}

// foldRows folds x's rows into total, by way of subtotals, which round less.
func (w *reduction) foldRows(s *scratch, total, x simd.Grid, cols int) {
	const batch = 256
	subtotal := simd.Dense(s.left[:], 0)
	for row := 0; row < w.size; row += batch {
		fill(s.left[:cols], w.identity)
		w.combine(subtotal, subtotal, x.From(row, 0), min(batch, w.size-row), cols)
		w.combine(total, total, subtotal, 1, cols)
	}
}
