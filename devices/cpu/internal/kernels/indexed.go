package kernels

import (
	"sync/atomic"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// indexing is GatherElements or Scatter. It walks the indices and the values beside
// them, and pairs each value with the element of a table that its index picks.
type indexing struct {
	routine indexedLine
	start   places
	axes    []indexedAxis
	// choices is the size of the table along the indexed axis, and choiceStep its step.
	choices, choiceStep int
	// Each task takes a part of one axis. In a Scatter it is not the indexed one, so
	// that updates to one element stay in order.
	cut, part  int
	outOfRange atomic.Bool
}

type places struct{ index, value, table unsafe.Pointer }

// indexedAxis has the steps of an axis, in bytes. That of the table is 0 along the indexed one.
type indexedAxis struct {
	size, index, value, table int
	indexed                   bool
}

func (p places) along(a *indexedAxis, i int) places {
	return places{unsafe.Add(p.index, i*a.index), unsafe.Add(p.value, i*a.value), unsafe.Add(p.table, i*a.table)}
}

// indexedLine handles n values along the last axis, and reports whether their indices were in range.
type indexedLine func(w *indexing, at places, n int) bool

type indexedMove uint8

const (
	take indexedMove = iota
	put
	joinOn
)

//go:noinline
func moveIndexed[T number](move indexedMove, f folding) indexedLine {
	return func(w *indexing, at places, n int) bool {
		a, choices, step := w.axes[len(w.axes)-1], w.choices, w.choiceStep
		for i := range n {
			index := *(*int64)(unsafe.Add(at.index, i*a.index))
			if index < -int64(choices) || index >= int64(choices) {
				return false
			}
			value, element := (*T)(unsafe.Add(at.value, i*a.value)), (*T)(unsafe.Add(at.table, i*a.table+fromEnd(index, choices)*step))
			switch move {
			case take:
				*value = *element
			case put:
				*element = *value
			case joinOn:
				*element = join(f, *element, *value)
			}
		}
		return true
	}
}

func indexedMover(move indexedMove, dtype abi.DType) indexedLine {
	return map[int]indexedLine{
		1: moveIndexed[uint8](move, sum), 2: moveIndexed[uint16](move, sum), 4: moveIndexed[int32](move, sum), 8: moveIndexed[int64](move, sum),
	}[width(dtype)]
}

func indexedJoiner(name abi.Func, dtype abi.DType) indexedLine {
	f, ok := foldings[name]
	switch {
	case !ok:
		return nil
	case f == sum && dtype.IsInteger(): // whose bits do not depend on the sign
		return indexedMover(joinOn, dtype)
	}
	return map[abi.DType]indexedLine{
		abi.Int32: moveIndexed[int32](joinOn, f), abi.Int64: moveIndexed[int64](joinOn, f),
		abi.Float32: moveIndexed[float32](joinOn, f), abi.Float64: moveIndexed[float64](joinOn, f),
	}[dtype]
}

func gatherElements(p abi.GatherElements, dtype abi.DType) kernel {
	routine := indexedMover(take, dtype)
	if routine == nil {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		if !r.indexing.bind(p.Axis, &call.Inputs[0], &call.Inputs[1], &call.Outputs[0], false) {
			return errUnsuited
		}
		return r.indexing.run(r, routine)
	}
}

func (b *builder) scatter(p abi.Scatter, dtype abi.DType) kernel {
	routine, copyData := indexedMover(put, dtype), b.copy(dtype)
	if p.Func != "" {
		routine = indexedJoiner(p.Func, dtype)
	}
	if routine == nil {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		if !call.Outputs[0].IsDense() || !r.indexing.bind(p.Axis, &call.Outputs[0], &call.Inputs[1], &call.Inputs[2], true) {
			return errUnsuited
		}
		r.part = abi.Call{Inputs: call.Inputs[:1], Outputs: call.Outputs}
		if err := copyData(r, &r.part); err != nil || call.Inputs[1].Len() == 0 {
			return err
		}
		return r.indexing.run(r, routine)
	}
}

// bind joins the axes that every operand can treat as one.
func (w *indexing) bind(axis int, table, indices, values *abi.View, ordered bool) bool {
	if !hasDims(indices.Dims, *values) || len(table.Dims) != len(indices.Dims) {
		return false
	}
	size := width(table.DType)
	w.start, w.choices, w.choiceStep = places{origin(indices), origin(values), origin(table)}, table.Dims[axis], table.Strides[axis]*size
	w.axes, w.cut = append(w.axes[:0], indexedAxis{size: 1}), 0
	for k, n := range indices.Dims {
		a := indexedAxis{n, indices.Strides[k] * 8, values.Strides[k] * size, table.Strides[k] * size, ordered && k == axis}
		if k == axis {
			a.table = 0
		} else if n > table.Dims[k] {
			return false
		}
		switch last := &w.axes[len(w.axes)-1]; {
		case n == 1:
		case *last == indexedAxis{last.size, n * a.index, n * a.value, n * a.table, a.indexed}:
			a.size *= last.size
			*last = a
		default:
			w.axes = append(w.axes, a)
		}
	}
	return true
}

func (w *indexing) run(r *Runner, routine indexedLine) error {
	total := 1
	for k, a := range w.axes {
		// An early axis keeps the lines long, so take the first that gives enough tasks.
		total *= a.size
		if !a.indexed && a.size > w.axes[w.cut].size && w.axes[w.cut].size < r.threads*tasksPerThread {
			w.cut = k
		}
	}
	size := w.axes[w.cut].size
	w.routine, w.part = routine, max(1, r.streamingGrain(total)/(total/size))
	if w.cut == len(w.axes)-1 {
		w.part = max(w.part, transposeWidth)
	}
	w.outOfRange.Store(false)
	if err := r.team.For(ceilDiv(size, w.part), w); err != nil || !w.outOfRange.Load() {
		return err
	}
	return errUnsuited // the reference kernel writes the output afresh
}

func (w *indexing) Do(task int, _ *workers.Worker) {
	first := task * w.part
	if !w.walk(0, w.start.along(&w.axes[w.cut], first), min(w.part, w.axes[w.cut].size-first)) {
		w.outOfRange.Store(true)
	}
}

func (w *indexing) walk(k int, at places, part int) bool {
	n := w.axes[k].size
	if k == w.cut {
		n = part
	}
	if k == len(w.axes)-1 {
		return w.routine(w, at, n)
	}
	for i := range n {
		if !w.walk(k+1, at.along(&w.axes[k], i), part) {
			return false
		}
	}
	return true
}
