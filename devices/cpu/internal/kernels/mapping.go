package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// mapper computes a grid from up to three others. All may have any strides.
type mapper func(dst simd.Grid, in [3]simd.Grid, rows, cols int)

// mapping runs a mapper over operands of the same dimensions.
type mapping struct {
	tiling
	routine mapper
	out     matrix
	in      [3]matrix
	inputs  int
	// reordered is a copy's input and output, with their axes in a better order.
	reordered [2]abi.View
}

func mapped(routine mapper) kernel {
	if routine == nil {
		return nil
	}
	return func(r *Runner, call *abi.Call) error { return r.runMapping(routine, call) }
}

func (r *Runner) runMapping(routine mapper, call *abi.Call) error {
	w, out := &r.mapping, &call.Outputs[0]
	if !hasDims(out.Dims, call.Inputs...) {
		return errUnsuited
	}
	split := sharedColumns(call)
	w.routine, w.inputs = routine, len(call.Inputs)
	w.out.bind(out, split)
	transposes := w.out.isTransposed()
	for i := range call.Inputs {
		w.in[i].bind(&call.Inputs[i], split)
		transposes = transposes || w.in[i].isTransposed()
	}
	w.tiling = r.streamingTiling(elements(out.Dims[:split]), elements(out.Dims[split:]), transposes)
	return r.team.For(w.count, w)
}

func (w *mapping) Do(task int, _ *workers.Worker) {
	b := w.block(task)
	for row, end := b.row, b.row+b.rows; row < end; {
		dst, rows := w.out.at(row, b.col)
		rows = min(rows, end-row)
		var in [3]simd.Grid
		for i := range w.inputs {
			x, run := w.in[i].at(row, b.col)
			in[i], rows = x, min(rows, run)
		}
		w.routine(dst, in, rows, b.cols)
		row += rows
	}
}

func (b *builder) copy(dtype abi.DType) kernel {
	move := map[int]simd.Unary{1: simd.Move[uint8], 2: simd.Move[uint16], 4: b.tier.Copy, 8: simd.Move[uint64]}[width(dtype)]
	if move == nil {
		return nil
	}
	routine := func(dst simd.Grid, in [3]simd.Grid, rows, cols int) { move(dst, in[0], rows, cols) }
	return func(r *Runner, call *abi.Call) error {
		// The axis along which the input is contiguous should run through the rows,
		// if not the columns, or every element read would be a cache line.
		x, split := &call.Inputs[0], sharedColumns(call)
		for k := range split - 1 {
			if x.Strides[k] == 1 && x.Dims[k] > 1 {
				views := &r.mapping.reordered
				moveAxis(&views[0], x, k, split-1)
				moveAxis(&views[1], &call.Outputs[0], k, split-1)
				return r.runMapping(routine, &abi.Call{Inputs: views[:1], Outputs: views[1:]})
			}
		}
		return r.runMapping(routine, call)
	}
}

// moveAxis sets dst to v with one axis in another place, reusing dst's slices.
func moveAxis(dst, v *abi.View, from, to int) {
	move := func(into, list []int) []int {
		return slices.Insert(slices.Delete(append(into[:0], list...), from, from+1), to, list[from])
	}
	layout := abi.Layout{Offset: v.Offset, Dims: move(dst.Dims, v.Dims), Strides: move(dst.Strides, v.Strides)}
	*dst = abi.View{DType: v.DType, Data: v.Data, Layout: layout}
}
