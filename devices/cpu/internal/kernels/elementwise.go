package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// elementwise is a Unary or a Binary, run as the first step of its own epilogue.
type elementwise struct {
	*Engine
	tiling
	chain *epilogue
	x     matrix
	out   simd.Grid
}

func (b *builder) elementwise(node *abi.Node, first abi.Step) kernel {
	wanted, dtype := slices.Concat([]abi.Step{first}, node.Epilogue), node.Outputs[0].DType
	steps := b.resolve(dtype, wanted)
	if len(steps) < len(wanted) {
		return nil
	}
	// Divisors are checked ahead, since the output may overwrite an input.
	var divisors []int
	for _, s := range steps {
		if !dtype.IsInteger() || !s.divides() {
			continue
		}
		if s.Swap {
			return nil
		}
		divisors = append(divisors, s.Input)
	}
	return func(r *Runner, call *abi.Call) error {
		out := &call.Outputs[0]
		if !out.IsDense() || !hasDims(out.Dims, call.Inputs...) {
			return errUnsuited
		}
		for _, i := range divisors {
			if hasZero(&call.Inputs[i]) {
				return errUnsuited
			}
		}
		if n := out.Len(); n <= shortLength && allDense(call.Inputs) {
			r.runShort(steps, call, n)
			return nil
		}
		split := sharedColumns(call)
		rows, cols := elements(out.Dims[:split]), elements(out.Dims[split:])
		w := &r.elementwise
		w.Engine, w.chain, w.out = r.Engine, r.bindEpilogue(steps, call, split), dense(out, cols)
		w.x.bind(&call.Inputs[0], split)
		w.chain.transposes = w.chain.transposes || w.x.isTransposed()
		w.tiling = r.streamingTiling(rows, cols, w.chain.transposes)
		return r.team.For(w.count, w)
	}
}

func (w *elementwise) Do(task int, worker *workers.Worker) {
	b := w.block(task)
	for end := b.row + b.rows; b.row < end; b.row += b.rows {
		x, rows := w.x.at(b.row, b.col)
		b.rows = min(rows, end-b.row)
		w.chain.apply(w.scratch(worker), w.out.From(b.row, b.col), x, b)
	}
}

// shortLength is the most elements for which cutting tasks would take longer than doing them.
const shortLength = 1 << 10

func allDense(views []abi.View) bool {
	for i := range views {
		if !views[i].IsDense() {
			return false
		}
	}
	return true
}

// runShort takes n elements of dense operands through the steps, as one row.
func (r *Runner) runShort(steps []step, call *abi.Call, n int) {
	y, out := dense(&call.Inputs[0], n), dense(&call.Outputs[0], n)
	for i := range steps {
		s, to := &steps[i], out
		if i < len(steps)-1 { // a later step may read the input that the output overwrites
			to.Data = unsafe.Pointer(&r.scratch(r.team.Worker()).pieces[0])
		}
		switch {
		case s.unary != nil:
			s.unary(to, y, 1, n)
		case s.Swap:
			s.binary(to, dense(&call.Inputs[s.Input], n), y, 1, n)
		default:
			s.binary(to, y, dense(&call.Inputs[s.Input], n), 1, n)
		}
		y = to
	}
}
