package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// accumulation keeps the running sums along the middle axis of [rows, size, cols].
type accumulation struct {
	*Engine
	tiling
	in, out simd.Grid // with a row for each of rows·size
	size    int
	routine func(dst, x simd.Grid, totals unsafe.Pointer, size, cols int)
}

func accumulate(p abi.Accumulate, dtype abi.DType) kernel {
	prepared := accumulation{}
	switch {
	case p.Func != abi.Add:
		return nil
	case dtype == abi.Float32:
		prepared.routine = runningSums[float32, float64]
	case dtype == abi.Int32:
		prepared.routine = runningSums[int32, int32]
	case dtype == abi.Int64:
		prepared.routine = runningSums[int64, int64]
	default:
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		in, out, w := &call.Inputs[0], &call.Outputs[0], &r.accumulation
		if !hasDims(out.Dims, *in) || !in.IsDense() || !out.IsDense() {
			return errUnsuited
		}
		rows, cols := elements(in.Dims[:p.Axis]), elements(in.Dims[p.Axis+1:])
		*w = prepared
		w.Engine, w.in, w.out, w.size = r.Engine, dense(in, cols), dense(out, cols), in.Dims[p.Axis]
		w.tiling = tilingOfArea(rows, cols, min(max(r.streamingGrain(in.Len())/w.size, min(cols, 64)), pieceSize))
		return r.team.For(w.count, w)
	}
}

func (w *accumulation) Do(task int, worker *workers.Worker) {
	b, totals := w.block(task), unsafe.Pointer(&w.scratch(worker).left)
	for row := b.row; row < b.row+b.rows; row++ {
		w.routine(w.out.From(row*w.size, b.col), w.in.From(row*w.size, b.col), totals, w.size, b.cols)
	}
}

// runningSums adds up each column in the type Sum, so that a long one does not drift.
func runningSums[T, Sum number](dst, x simd.Grid, memory unsafe.Pointer, size, cols int) {
	if cols == 1 { // whose total stays in a register
		total := Sum(*(*T)(x.Data))
		*(*T)(dst.Data) = T(total)
		for i := 1; i < size; i++ {
			total += Sum(*simd.At[T](x, i, 0))
			*simd.At[T](dst, i, 0) = T(total)
		}
		return
	}
	totals := unsafe.Slice((*Sum)(memory), cols)
	for i := range size {
		out := unsafe.Slice(simd.At[T](dst, i, 0), cols)
		for c, v := range unsafe.Slice(simd.At[T](x, i, 0), cols) {
			total := Sum(v)
			if i > 0 {
				total += totals[c]
			}
			totals[c], out[c] = total, T(total)
		}
	}
}
