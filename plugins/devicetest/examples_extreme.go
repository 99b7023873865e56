package devicetest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// largestFloats has the greatest finite number of each float that is tried on extremes.
var largestFloats = map[abi.DType]float64{
	abi.Float64: math.MaxFloat64, abi.Float32: math.MaxFloat32, abi.Float16: 65504, abi.BFloat16: 0x1.fep127,
}

// extremeValues are where a naive formula overflows, cancels or takes a wrong branch. None is
// subnormal, since hardware may flush those to zero.
func extremeValues(dtype abi.DType) (values []float64) {
	if dtype.IsInteger() && dtype.Bits() >= 8 {
		span := math.Exp2(float64(dtype.Bits()))
		top := func(limit float64) float64 { return math.Floor(math.Nextafter(limit, 0)) }
		if dtype.IsSigned() {
			return []float64{-span / 2, -2, -1, 0, 1, 2, top(span / 2)}
		}
		return []float64{0, 1, 2, float64(dtype.Bits()), span / 2, top(span)}
	}
	largest, ok := largestFloats[dtype]
	if !ok {
		return nil
	}
	for _, x := range []float64{0, 1e-30, 1e-4, 1, 2.5, 20, 50, 100, 1e3, 1<<23 + 1, 1e20, largest} {
		if x <= largest && (x == 0 || x > 4/largest) {
			values = append(values, x, -x)
		}
	}
	return append(values, math.Inf(1), math.Inf(-1), math.NaN())
}

// cycling has the elements go round a list, and stay on each value for a run.
func (o operand) cycling(run int, values ...float64) operand {
	count := 0
	o.values = func(*rand.Rand) float64 {
		count++
		return values[count/run%len(values)]
	}
	return o
}

// withOutlier replaces the middle element of each item of a batch.
func (o operand) withOutlier(value float64) operand {
	ordinary, count, item := o.values, 0, abi.Dense(o.dims[1:]...).Len()
	o.values = func(r *rand.Rand) float64 {
		count++
		if count%item == (item/2+margin+1)%item {
			return value
		}
		return ordinary(r)
	}
	return o
}

// extremeFunctions gives each function every extreme value, or every pair of them.
func extremeFunctions(dtype abi.DType, n int) (list []example) {
	values := extremeValues(dtype)
	if values == nil {
		return nil
	}
	without := func(x float64) []float64 {
		return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v == x })
	}
	row, square := some(dtype, n, len(values)), some(dtype, n, len(values), len(values))
	for _, f := range unaryFunctions {
		x := row.cycling(1, values...)
		if f == abi.Silu || f == abi.Gelu || f == abi.GeluTanh { // the formula gives NaN, and the limit is 0
			x = row.cycling(1, without(math.Inf(-1))...)
		}
		list = append(list, use(abi.Unary{Func: f}, row, x))
	}
	for _, f := range slices.Concat(totalFunctions, partialFunctions) {
		right := values
		if dtype.IsInteger() && slices.Contains(partialFunctions, f) {
			right = without(0)
		}
		list = append(list, use(abi.Binary{Func: f}, square, square.cycling(1, values...), square.cycling(len(values), right...)))
	}
	for _, f := range predicates {
		list = append(list, use(abi.Compare{Func: f}, some(abi.Bool, square.dims...), square.cycling(1, values...), square.cycling(len(values), values...)))
	}
	for _, to := range castTargets {
		list = append(list, use(abi.Cast{}, some(to, row.dims...), row.cycling(1, values...)))
	}
	return withoutEpilogues(list)
}

// outliers checks that NaN, an infinity or a no-data fill changes only the outputs that read it.
func outliers(dtype abi.DType, n int) (list []example) {
	if dtype != abi.Float32 {
		return nil
	}
	of := func(dims ...int) operand { return some(dtype, dims...) }
	ones, threes := []int{1, 1}, []int{3, 3}
	for _, fill := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e20} {
		image := func() operand { return of(n, 7, 7, 16).withOutlier(fill) }
		rows := func() operand { return of(n, 3, 37).withOutlier(fill) }
		for _, groups := range []int{1, 8, 16} {
			filters := weights(dtype, 144/groups, 16, 16/groups, 3, 3)
			list = append(list, use(abi.Conv{Strides: ones, Dilations: ones, Groups: groups}, image(), image(), filters).with(1, 1, 1, 1))
		}
		for _, f := range []abi.Func{abi.Max, abi.Mean} {
			list = append(list, use(abi.Pool{Func: f, Kernel: threes, Strides: ones, Dilations: ones}, image(), image()).with(1, 1, 1, 1))
		}
		for _, f := range []abi.Func{abi.Add, abi.Min, abi.Max, abi.Mean} {
			list = append(list, use(abi.Reduce{Func: f, First: 2, Last: 2}, of(n, 3, 1), rows()), use(abi.Accumulate{Func: f, Axis: 2}, rows(), rows()))
		}
		list = append(list, use(abi.Softmax{}, rows(), rows()), use(abi.MatMul{}, of(n, 3, 19), rows(), weights(dtype, 37, 37, 19)))
	}
	// The variance of these rows is lost if it is taken as the mean square less the squared mean.
	offset := of(n, 3, 37).from(99, 101)
	return append(withoutEpilogues(list), use(abi.Normalize{Epsilon: 1e-5}, offset, offset),
		use(abi.MatMul{}, of(n, 19), of(n, 1).from(-200, 200), of(1, 19))) // which gives epilogues large arguments
}

// withoutEpilogues marks examples whose results would overflow or cancel in further steps, where
// the reference, which computes in float64, does not.
func withoutEpilogues(list []example) []example {
	for i := range list {
		list[i].noEpilogue = true
	}
	return list
}
