package kernels

// Plain routines for the masks and indices that models compute on every run.

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

type integer interface{ uint8 | int8 | int32 | int64 }

type number interface{ integer | float32 | float64 }

func each[X, Y any](f func(X) Y) simd.Unary {
	return func(dst, x simd.Grid, rows, cols int) {
		for r := range rows {
			for c := range cols {
				*simd.At[Y](dst, r, c) = f(*simd.At[X](x, r, c))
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

// arithmetic leaves out the divisions, which can fail.
func arithmetic[T integer](name abi.Func) simd.Binary {
	f, ok := map[abi.Func]func(a, b T) T{
		abi.Add: func(a, b T) T { return a + b },
		abi.Sub: func(a, b T) T { return a - b },
		abi.Mul: func(a, b T) T { return a * b },
		abi.Min: func(a, b T) T { return min(a, b) },
		abi.Max: func(a, b T) T { return max(a, b) },
		abi.And: func(a, b T) T { return a & b },
		abi.Or:  func(a, b T) T { return a | b },
		abi.Xor: func(a, b T) T { return a ^ b },
	}[name]
	if !ok {
		return nil
	}
	return simd.Zip(f)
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
	f, ok := map[abi.Func]func(a, b T) bool{
		abi.Equal:     func(a, b T) bool { return a == b },
		abi.Less:      func(a, b T) bool { return a < b },
		abi.LessEqual: func(a, b T) bool { return a <= b },
	}[name]
	if !ok {
		return nil
	}
	routine := simd.Zip(f)
	return func(dst simd.Grid, in [3]simd.Grid, rows, cols int) { routine(dst, in[0], in[1], rows, cols) }
}

func selection(dtype abi.DType) mapper {
	return map[int]mapper{1: choose[uint8], 2: choose[uint16], 4: choose[uint32], 8: choose[uint64]}[width(dtype)]
}

func choose[T any](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	condition, yes, no := in[0], in[1], in[2]
	for r := range rows {
		for c := range cols {
			value := *simd.At[T](no, r, c)
			if other := *simd.At[T](yes, r, c); *simd.At[uint8](condition, r, c) != 0 {
				value = other
			}
			*simd.At[T](dst, r, c) = value
		}
	}
}

func conversion(from, to abi.DType) mapper {
	switch from {
	case abi.Bool, abi.Uint8:
		return convertFrom[uint8](to)
	case abi.Int8:
		return convertFrom[int8](to)
	case abi.Int32:
		return convertFrom[int32](to)
	case abi.Int64:
		return convertFrom[int64](to)
	case abi.Float32:
		return convertFrom[float32](to)
	case abi.Float64:
		return convertFrom[float64](to)
	}
	return nil
}

func convertFrom[X number](to abi.DType) mapper {
	switch to {
	case abi.Bool:
		routine := each(func(x X) bool { return x != 0 })
		return func(dst simd.Grid, in [3]simd.Grid, rows, cols int) { routine(dst, in[0], rows, cols) }
	case abi.Int32:
		return convert[X, int64, int32]
	case abi.Int64:
		return convert[X, int64, int64]
	case abi.Float32:
		return convert[X, X, float32]
	case abi.Float64:
		return convert[X, X, float64]
	}
	return nil
}

// convert goes by way of a wide integer where the result should wrap.
func convert[X, Via, Y number](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	x := in[0]
	for r := range rows {
		for c := range cols {
			*simd.At[Y](dst, r, c) = Y(Via(*simd.At[X](x, r, c)))
		}
	}
}
