package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// matrix sees a tensor of any strides as rows and columns. Rows come in runs, each
// of which is a grid.
type matrix struct {
	simd.Grid
	run int
	// outer places the runs, the fastest axis first.
	outer []axis
}

type axis struct{ size, step int }

// bind makes the axes from split on the columns. They must have one stride between them.
func (m *matrix) bind(v *abi.View, split int) {
	size := width(v.DType)
	m.bindRows(origin(v), v.Dims[:split], v.Strides, size)
	m.Col = size
	for k := split; k < len(v.Dims); k++ {
		if v.Dims[k] != 1 {
			m.Col = v.Strides[k] * size
		}
	}
}

func (m *matrix) bindRows(data unsafe.Pointer, dims, strides []int, size int) {
	axes := m.outer[:0]
	for k := len(dims) - 1; k >= 0; k-- {
		step, last := strides[k]*size, len(axes)-1
		switch {
		case dims[k] == 1:
		case last >= 0 && step == axes[last].size*axes[last].step:
			axes[last].size *= dims[k]
		default:
			axes = append(axes, axis{dims[k], step})
		}
	}
	m.Grid, m.run, m.outer = simd.Grid{Data: data}, 1, axes
	if len(axes) > 0 {
		m.Row, m.run = axes[0].step, axes[0].size
		m.outer = append(axes[:0], axes[1:]...)
	}
}

// at returns the grid that starts at an element, and how many rows it is good for.
func (m *matrix) at(row, col int) (g simd.Grid, rows int) {
	if len(m.outer) == 0 {
		return m.From(row, col), math.MaxInt
	}
	run, offset := row/m.run, 0
	row -= run * m.run
	for _, a := range m.outer {
		offset += run % a.size * a.step
		run /= a.size
	}
	g = m.Grid
	g.Data = unsafe.Add(g.Data, offset+row*g.Row+col*g.Col)
	return g, m.run - row
}

// isTransposed reports whether the elements of a column lie closer than those of a row.
func (m *matrix) isTransposed() bool { return 0 < m.Row && m.Row < m.Col }

// columnsOf returns the first of the trailing axes that a layout can treat as one.
func columnsOf(l *abi.Layout) int {
	next, started := 0, false
	for k := len(l.Dims) - 1; k >= 0; k-- {
		if l.Dims[k] == 1 {
			continue
		}
		if started && l.Strides[k] != next {
			return k + 1
		}
		next, started = l.Dims[k]*l.Strides[k], true
	}
	return 0
}

// sharedColumns returns the first of the trailing axes that all of a call's operands
// can treat as one.
func sharedColumns(call *abi.Call) int {
	split := columnsOf(&call.Outputs[0].Layout)
	for i := range call.Inputs {
		split = max(split, columnsOf(&call.Inputs[i].Layout))
	}
	return split
}

func elements(dims []int) int { return abi.Layout{Dims: dims}.Len() }

// dense sees a dense view as rows of cols elements.
func dense(v *abi.View, cols int) simd.Grid {
	return simd.Grid{Data: origin(v), Row: cols * width(v.DType), Col: width(v.DType)}
}

// gridOf sees a float32 view of rank 2 as a grid.
func gridOf(v *abi.View) simd.Grid {
	return simd.Grid{Data: origin(v), Row: v.Strides[0] * simd.Float, Col: v.Strides[1] * simd.Float}
}

// single is a grid whose every element is *x.
func single(x *float32) simd.Grid { return simd.Grid{Data: unsafe.Pointer(x)} }

// perRow is a grid whose rows are each one element of x.
func perRow(x []float32) simd.Grid { return simd.Dense(x, 0).T() }

func fill[T any](list []T, value T) {
	for i := range list {
		list[i] = value
	}
}
