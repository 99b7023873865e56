package reference

import (
	"math"
	"math/bits"

	"github.com/tenon-runtime/tenon/abi"
)

// number is what kernels compute in: the widest type of a dtype's family. Bool
// counts as unsigned.
type number interface{ float64 | integer }

type integer interface{ int64 | uint64 }

// load returns n elements of view from start on. T is the number of its dtype.
func load[T number](view abi.View, start, n int) []T {
	values := make([]T, n)
	loadInto(values, view, start)
	return values
}

func loadAll[T number](view abi.View) []T { return load[T](view, 0, view.Len()) }

func loadInto[T number](values []T, view abi.View, start int) {
	var codes [blockSize]uint64
	for at, n := range blocks(len(values)) {
		read(view, start+at, codes[:n])
		decode(view.DType, codes[:n], values[at:at+n])
	}
}

// store converts values to the dtype of view, which may be of any family, and
// makes them its elements from start on.
func store[T number](view abi.View, start int, values []T) {
	var codes [blockSize]uint64
	for at, n := range blocks(len(values)) {
		encode(view.DType, values[at:at+n], codes[:n])
		write(view, start+at, codes[:n])
	}
}

// wrap brings integers into the range of dtype. It leaves floats unrounded.
func wrap[T number](dtype abi.DType, values []T) {
	if dtype.IsInteger() {
		spare := 64 - dtype.Bits()
		for i, v := range values {
			values[i] = extend[T](uint64(v), spare)
		}
	}
}

// extend returns the integer in code, whose spare highest bits mean nothing.
func extend[T number](code uint64, spare int) T {
	if neg[T](1) < 0 {
		return T(int64(code<<spare) >> spare)
	}
	return T(code << spare >> spare)
}

func decode[T number](dtype abi.DType, codes []uint64, values []T) {
	switch {
	case dtype == abi.Float64:
		for i, code := range codes {
			values[i] = T(math.Float64frombits(code))
		}
	case dtype == abi.Float32:
		for i, code := range codes {
			values[i] = T(math.Float32frombits(uint32(code)))
		}
	case dtype.IsFloat():
		format := smallFloats[dtype]
		for i, code := range codes {
			values[i] = T(format.decode(code))
		}
	default:
		spare := 64 - dtype.Bits()
		for i, code := range codes {
			values[i] = extend[T](code, spare)
		}
	}
}

func encode[T number](dtype abi.DType, values []T, codes []uint64) {
	switch {
	case dtype == abi.Float64:
		for i, v := range values {
			codes[i] = math.Float64bits(float64(v))
		}
	case dtype == abi.Float32:
		for i, v := range values {
			codes[i] = uint64(math.Float32bits(float32(v)))
		}
	case dtype.IsFloat():
		format := smallFloats[dtype]
		for i, v := range values {
			codes[i] = format.encode(roundToOdd(v))
		}
	case dtype == abi.Bool:
		for i, v := range values {
			codes[i] = truth(v != 0)
		}
	default:
		for i, v := range values {
			codes[i] = truncate(v)
		}
	}
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func isFloat[T number]() bool { return T(1)/2 != 0 }

// truncate returns the whole part of v modulo 2⁶⁴, and 0 for NaN and ±∞. Go's own
// conversion of a float out of range differs from one processor to the next.
func truncate[T number](v T) uint64 {
	x := float64(v)
	switch {
	case !isFloat[T]() || math.Abs(x) < 1<<63:
		return uint64(int64(v))
	case math.IsNaN(x) || math.IsInf(x, 0):
		return 0
	case x < 0:
		return -uint64(math.Mod(-x, 1<<64))
	}
	return uint64(math.Mod(x, 1<<64))
}

// roundToOdd converts v to a float64 whose last bit is set if any was lost.
// Rounding that to a narrower float then equals rounding v itself.
func roundToOdd[T number](v T) float64 {
	if isFloat[T]() {
		return float64(v)
	}
	magnitude := uint64(v * sign(v))
	lost := uint64(1)<<max(bits.Len64(magnitude)-53, 0) - 1
	if magnitude&lost != 0 {
		magnitude = magnitude&^lost | (lost + 1)
	}
	return math.Copysign(float64(magnitude), float64(v))
}
