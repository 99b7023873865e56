package kernels

// Plain routines for the masks and indices that models compute on every run.

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

type integer interface{ uint8 | int8 | int32 | int64 }

type number interface{ integer | float32 | float64 }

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

func exactUnary(name abi.Func, dtype abi.DType) simd.Unary {
	switch {
	case name == abi.Not && dtype == abi.Bool:
		return each(func(x uint8) uint8 { return x ^ 1 })
	case name == abi.Neg && dtype == abi.Int64:
		return each(func(x int64) int64 { return -x })
	case name == abi.Neg && dtype == abi.Int32:
		return each(func(x int32) int32 { return -x })
	}
	return nil
}

func exactBinary(name abi.Func, dtype abi.DType) simd.Binary {
	switch dtype {
	case abi.Bool, abi.Uint8:
		return arithmetic[uint8](name)
	case abi.Int32:
		return arithmetic[int32](name)
	case abi.Int64:
		return arithmetic[int64](name)
	}
	return nil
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

// byRows makes a routine of one for a row. Each function has a loop of its own, since a
// call for every element would take most of the time.
func byRows[X, Y any](f func(y strided[Y], a, b strided[X], cols int)) simd.Binary {
	return func(dst, a, b simd.Grid, rows, cols int) {
		for r := range rows {
			f(rowOf[Y](dst, r), rowOf[X](a, r), rowOf[X](b, r), cols)
		}
	}
}

// arithmetic leaves out the divisions, which can fail.
func arithmetic[T integer](name abi.Func) simd.Binary {
	f, ok := map[abi.Func]func(y, a, b strided[T], cols int){
		abi.Add: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) + *b.at(c)
			}
		},
		abi.Sub: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) - *b.at(c)
			}
		},
		abi.Mul: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) * *b.at(c)
			}
		},
		abi.Min: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = min(*a.at(c), *b.at(c))
			}
		},
		abi.Max: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = max(*a.at(c), *b.at(c))
			}
		},
		abi.And: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) & *b.at(c)
			}
		},
		abi.Or: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) | *b.at(c)
			}
		},
		abi.Xor: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) ^ *b.at(c)
			}
		},
	}[name]
	if !ok {
		return nil
	}
	return byRows(f)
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
