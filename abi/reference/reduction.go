package reference

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(byFamily(reduce[float64], reduce[int64], reduce[uint64]), func(p abi.Reduce) signature {
		return signature{inputs: alike(1), output: shared, function: p.Func, choices: reductions}
	})
	define(byFamily(accumulate[float64], accumulate[int64], accumulate[uint64]), func(p abi.Accumulate) signature {
		return signature{inputs: alike(1), output: shared, function: p.Func, choices: folds}
	})
	define(softmax, func(abi.Softmax) signature {
		return signature{inputs: alike(1), output: shared, accepts: abi.DType.IsFloat}
	})
	define(normalize, func(abi.Normalize) signature {
		return signature{inputs: alike(1), output: shared, accepts: abi.DType.IsFloat}
	})
}

// folds are the functions that can join any number of elements.
var folds = functions{
	abi.Add: binaries[abi.Add],
	abi.Mul: binaries[abi.Mul],
	abi.Min: binaries[abi.Min],
	abi.Max: binaries[abi.Max],
}

// reductions has the function that each reduction folds with.
var reductions = functions{
	abi.Add:  binaries[abi.Add],
	abi.Mul:  binaries[abi.Mul],
	abi.Min:  binaries[abi.Min],
	abi.Max:  binaries[abi.Max],
	abi.Mean: binaries[abi.Add],
}

func reduce[T number](p abi.Reduce, call *abi.Call) error {
	x := call.Inputs[0]
	outer, size, inner := split(x.Dims, p.First, p.Last)
	fold, initial := folder[T](p.Func, x.DType)
	slab, y := make([]T, size*inner), make([]T, inner)
	for o := range outer {
		loadInto(slab, x, o*len(slab))
		for i := range y {
			y[i] = initial
		}
		for row := range slices.Chunk(slab, inner) {
			for i, v := range row {
				y[i] = fold(y[i], v)
			}
		}
		if p.Func == abi.Mean {
			average(y, size)
		}
		store(call.Outputs[0], o*inner, y)
	}
	return nil
}

func accumulate[T number](p abi.Accumulate, call *abi.Call) error {
	x := call.Inputs[0]
	outer, size, inner := split(x.Dims, p.Axis, p.Axis)
	fold, _ := folder[T](p.Func, x.DType)
	slab := make([]T, size*inner)
	for o := range outer {
		loadInto(slab, x, o*len(slab))
		for i := inner; i < len(slab); i++ {
			slab[i] = fold(slab[i-inner], slab[i])
		}
		store(call.Outputs[0], o*len(slab), slab)
	}
	return nil
}

// split counts the elements before the axes from first to last, in them, and after.
func split(dims []int, first, last int) (outer, size, inner int) {
	return product(dims[:first]), product(dims[first : last+1]), product(dims[last+1:])
}

func product(dims []int) int { return abi.Layout{Dims: dims}.Len() }

// folder returns the function that a reduction folds with, and its identity.
func folder[T number](name abi.Func, dtype abi.DType) (fold func(T, T) T, identity T) {
	switch lowest, highest := limits[T](dtype); name {
	case abi.Mul:
		identity = 1
	case abi.Min:
		identity = highest
	case abi.Max:
		identity = lowest
	}
	return reductions[name].on(dtype).(func(T, T) T), identity
}

func limits[T number](dtype abi.DType) (lowest, highest T) {
	ones := ^uint64(0) >> (64 - dtype.Bits())
	switch {
	case dtype.IsFloat():
		return T(math.Inf(-1)), T(math.Inf(1))
	case dtype.IsSigned():
		return -T(ones>>1) - 1, T(ones >> 1)
	case dtype.IsInteger():
		return 0, T(ones)
	}
	return 0, 1
}

// average turns sums of n elements into means. The mean of no integers is 0.
func average[T number](sums []T, n int) {
	if n > 0 || isFloat[T]() {
		for i := range sums {
			sums[i] /= T(n)
		}
	}
}

func softmax(_ abi.Softmax, call *abi.Call) error { return eachRow(call, softmaxRow) }

func softmaxRow(row []float64) {
	largest := math.Inf(-1)
	for _, x := range row {
		largest = max(largest, x)
	}
	for i, x := range row {
		row[i] = math.Exp(x - largest)
	}
	total := sum(row)
	for i := range row {
		row[i] /= total
	}
}

func normalize(p abi.Normalize, call *abi.Call) error {
	return eachRow(call, func(row []float64) {
		n := float64(len(row))
		if !p.RMS {
			mean := sum(row) / n
			for i := range row {
				row[i] -= mean
			}
		}
		deviation := math.Sqrt(dot(row, row)/n + p.Epsilon)
		for i := range row {
			row[i] /= deviation
		}
	})
}

// eachRow has change turn each row of the input, along the last axis, into that
// of the result.
func eachRow(call *abi.Call, change func(row []float64)) error {
	x := call.Inputs[0]
	row := make([]float64, product(x.Dims[max(len(x.Dims)-1, 0):]))
	for start := 0; start < x.Len(); start += len(row) {
		loadInto(row, x, start)
		change(row)
		if err := finish(call, start, row); err != nil {
			return err
		}
	}
	return nil
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
