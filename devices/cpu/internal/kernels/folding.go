package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// folding is a function that joins any number of elements. It is a number, not a Go
// function, because a branch that always goes one way costs less than a call.
type folding uint8

const (
	sum folding = iota
	multiple
	least
	greatest
)

var foldings = map[abi.Func]folding{abi.Add: sum, abi.Mul: multiple, abi.Min: least, abi.Max: greatest}

func join[T number](f folding, a, b T) T {
	switch f {
	case sum:
		return a + b
	case multiple:
		return a * b
	case least:
		return min(a, b)
	}
	return max(a, b)
}

// A plainFold fills a block of a reduction's output. It has memory for a row of totals.
type plainFold func(w *reduction, b block, memory unsafe.Pointer)

func plainReduction(name abi.Func, dtype abi.DType) plainFold {
	switch dtype {
	case abi.Bool, abi.Uint8:
		return foldInOrder[uint8, int64](name, 0, math.MaxUint8)
	case abi.Int32:
		return foldInOrder[int32, int64](name, math.MinInt32, math.MaxInt32)
	case abi.Int64:
		return foldInOrder[int64, int64](name, math.MinInt64, math.MaxInt64)
	case abi.Float32:
		return foldInOrder[float32](name, math.Inf(-1), math.Inf(1))
	case abi.Float64:
		return foldInOrder[float64](name, math.Inf(-1), math.Inf(1))
	}
	return nil
}

// foldInOrder joins elements one after another in the type Total, as the reference does.
//
//go:noinline
func foldInOrder[T number, Total int64 | float64](name abi.Func, lowest, highest Total) plainFold {
	f, ok := foldings[name]
	if !ok {
		return nil
	}
	identity := [...]Total{sum: 0, multiple: 1, least: highest, greatest: lowest}[f]
	return func(w *reduction, b block, memory unsafe.Pointer) {
		totals := unsafe.Slice((*Total)(memory), b.rows*b.cols)
		fill(totals, identity)
		for r := range b.rows {
			x := w.in.From((b.row+r)*w.size, b.col)
			if w.cols == 1 {
				totals[r] = foldRow(f, identity, unsafe.Slice((*T)(x.Data), w.size))
				continue
			}
			for i := range w.size {
				foldOnto(f, totals[r*b.cols:], unsafe.Slice(simd.At[T](x, i, 0), b.cols))
			}
		}
		out := unsafe.Slice(simd.At[T](w.out, b.row, b.col), len(totals))
		for i, total := range totals {
			if w.mean {
				total /= Total(w.size)
			}
			out[i] = T(total)
		}
	}
}

func foldRow[T, Total number](f folding, total Total, x []T) Total {
	for _, v := range x {
		total = join(f, total, Total(v))
	}
	return total
}

func foldOnto[T, Total number](f folding, totals []Total, x []T) {
	for i, total := range totals[:len(x)] {
		totals[i] = join(f, total, Total(x[i]))
	}
}
