package kernels

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func conversion(from, to abi.DType) mapper {
	switch from {
	case abi.Bool, abi.Uint8:
		return convertFrom[uint8](to)
	case abi.Int8:
		return convertFrom[int8](to)
	case abi.Uint16:
		return convertFrom[uint16](to)
	case abi.Int16:
		return convertFrom[int16](to)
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
	case abi.Uint8, abi.Int8: // which wrap to the same bits
		return truncate[X, uint8]
	case abi.Uint16, abi.Int16:
		return truncate[X, uint16]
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
	for r := range rows {
		y, x := rowOf[Y](dst, r), rowOf[X](in[0], r)
		for c := range cols {
			*y.at(c) = Y(*x.at(c))
		}
	}
}

// truncate wraps what is out of range, and makes 0 of what is not finite.
func truncate[X number, Y integer](dst simd.Grid, in [3]simd.Grid, rows, cols int) {
	for r := range rows {
		y, from := rowOf[Y](dst, r), rowOf[X](in[0], r)
		for c := range cols {
			x := *from.at(c)
			whole := int64(x)
			if isFloat := X(1)/2 != 0; isFloat && !(math.Abs(float64(x)) < 1<<63) {
				whole = wrapped(float64(x))
			}
			*y.at(c) = Y(whole)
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
