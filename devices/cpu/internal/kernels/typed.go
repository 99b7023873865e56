package kernels

// Plain routines over grids of any strides, for the dtypes that have no vector code.

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

type integer interface {
	uint8 | int8 | uint16 | int16 | int32 | int64
}

type number interface{ integer | float32 | float64 }

//go:noinline
func each[X, Y any](f func(X) Y) simd.Unary {
	return func(dst, x simd.Grid, rows, cols int) {
		for r := range rows {
			to, from := rowOf[Y](dst, r), rowOf[X](x, r)
			for c := range cols {
				*to.at(c) = f(*from.at(c))
			}
		}
	}
}

// strided is a row of a grid of any strides.
type strided[T any] struct {
	first unsafe.Pointer
	step  int
}

func rowOf[T any](g simd.Grid, r int) strided[T] {
	return strided[T]{unsafe.Add(g.Data, r*g.Row), g.Col}
}

func (s strided[T]) at(c int) *T { return (*T)(unsafe.Add(s.first, c*s.step)) }

// byRows makes a routine of one for a row, unless that is nil. Each function has a loop
// of its own, since a call for every element would take most of the time.
//
//go:noinline
func byRows[X, Y any](f func(y strided[Y], a, b strided[X], cols int)) simd.Binary {
	if f == nil {
		return nil
	}
	return func(dst, a, b simd.Grid, rows, cols int) {
		for r := range rows {
			f(rowOf[Y](dst, r), rowOf[X](a, r), rowOf[X](b, r), cols)
		}
	}
}

//go:noinline
func unaryByRows[T any](f func(y, x strided[T], cols int)) simd.Unary {
	if f == nil {
		return nil
	}
	return func(dst, x simd.Grid, rows, cols int) {
		for r := range rows {
			f(rowOf[T](dst, r), rowOf[T](x, r), cols)
		}
	}
}

func comparison(name abi.Func, dtype abi.DType) mapper {
	switch dtype {
	case abi.Bool, abi.Uint8:
		return compare[uint8](name)
	case abi.Int32:
		return compare[int32](name)
	case abi.Int64:
		return compare[int64](name)
	case abi.Float32:
		return compare[float32](name)
	case abi.Float64:
		return compare[float64](name)
	}
	return nil
}

func compare[T number](name abi.Func) mapper {
	f, ok := map[abi.Func]func(y strided[bool], a, b strided[T], cols int){
		abi.Equal: func(y strided[bool], a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) == *b.at(c)
			}
		},
		abi.Less: func(y strided[bool], a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) < *b.at(c)
			}
		},
		abi.LessEqual: func(y strided[bool], a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) <= *b.at(c)
			}
		},
	}[name]
	if !ok {
		return nil
	}
	routine := byRows(f)
	return func(dst simd.Grid, in [3]simd.Grid, rows, cols int) { routine(dst, in[0], in[1], rows, cols) }
}

func selection(dtype abi.DType) mapper {
	return map[int]mapper{1: choose[uint8], 2: choose[uint16], 4: choose[uint32], 8: choose[uint64]}[width(dtype)]
}

func choose[T any](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	for r := range rows {
		y, condition, yes, no := rowOf[T](dst, r), rowOf[uint8](in[0], r), rowOf[T](in[1], r), rowOf[T](in[2], r)
		for c := range cols {
			value := *no.at(c)
			if other := *yes.at(c); *condition.at(c) != 0 {
				value = other
			}
			*y.at(c) = value
		}
	}
}
