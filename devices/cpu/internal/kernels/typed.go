package kernels

// Plain routines for the masks and indices that models compute on every run.

import (
	"math"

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
		return truncate[X, int32]
	case abi.Int64:
		return truncate[X, int64]
	case abi.Float32:
		return convert[X, float32]
	case abi.Float64:
		return convert[X, float64]
	}
	return nil
}

func convert[X, Y number](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	x := in[0]
	for r := range rows {
		for c := range cols {
			*simd.At[Y](dst, r, c) = Y(*simd.At[X](x, r, c))
		}
	}
}

// truncate wraps what is out of range, and makes 0 of what is not finite.
func truncate[X number, Y integer](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	for r := range rows {
		for c := range cols {
			x := *simd.At[X](in[0], r, c)
			whole := int64(x)
			if isFloat := X(1)/2 != 0; isFloat && !(math.Abs(float64(x)) < 1<<63) {
				whole = wrapped(float64(x))
			}
			*simd.At[Y](dst, r, c) = Y(whole)
		}
	}
}

// wrapped is x modulo 2⁶⁴, where Go's own conversion differs between processors.
func wrapped(x float64) int64 {
	rest := math.Mod(math.Abs(x), 1<<64)
	switch {
	case math.IsNaN(rest):
		return 0
	case x < 0:
		return -int64(uint64(rest))
	}
	return int64(uint64(rest))
}
