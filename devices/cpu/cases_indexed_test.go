package cpu_test

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

// picks is indices from −choices up to choices, with many repeats.
func picks(choices int, dims ...int) tensor {
	return of(abi.Int64, dims...).with(func(i int) float64 { return float64(i*i%(2*choices) - choices) })
}

func indexedCases() (cases []testCase) {
	scatter := func(axis int, f abi.Func, data, indices, updates tensor) {
		name := fmt.Sprint("scatter ", axis, f, data.dtype, data.Layout, indices.Layout)
		cases = append(cases, newCase(name, abi.Scatter{Axis: axis, Func: f}, of(data.dtype, data.Dims...), data, indices, updates))
	}
	for _, dtype := range []abi.DType{abi.Int32, abi.Int64, abi.Float32, abi.Float64} {
		for _, f := range []abi.Func{abi.Add, abi.Mul, abi.Min, abi.Max} {
			scatter(1, f, of(dtype, 30, 9), picks(9, 30, 20), of(dtype, 30, 20))
			scatter(0, f, of(dtype, 9, 203), picks(9, 40, 1).to(40, 203), of(dtype, 40, 203))
			if dtype.IsFloat() {
				scatter(0, f, of(dtype, 7, 33).cycling(1, nan, -inf, 0, 2), picks(7, 6, 1).to(6, 33), of(dtype, 6, 33).cycling(3, -1, inf, 2, nan, 0, 5))
			}
		}
	}
	for _, dtype := range []abi.DType{abi.Uint8, abi.Float32, abi.Int64} {
		for _, f := range []abi.Func{"", abi.Add} {
			scatter(0, f, of(dtype, 9), picks(9, 20000), of(dtype, 20000).cycling(1, 2, 3))
			scatter(0, f, of(dtype, 300, 7).permuted(1, 0), picks(7, 90, 1).to(90, 300), of(dtype, 90, 300))
			scatter(1, f, of(dtype, 1).to(40, 5, 6, 7), picks(5, 30, 11, 6, 7), of(dtype, 7, 6, 11, 30).permuted(3, 2, 1, 0))
			scatter(2, f, of(dtype, 3, 200, 9), picks(9, 3, 199, 40), of(dtype, 3, 199, 40))
			scatter(1, f, of(dtype, 3, 4), picks(4, 3, 0), of(dtype, 3, 0))
		}
		for axis, dims := range [][]int{{900, 6, 7}, {5, 900, 6}, {4, 6, 2000}} {
			data := of(dtype, 5, 6, 7)
			cases = append(cases, newCase(fmt.Sprint("gather elements ", dtype, dims), abi.GatherElements{Axis: axis}, of(dtype, dims...), data, picks(data.Dims[axis], dims...)))
		}
		for _, s := range [][3]int{{9, 1, 10}, {9, 4, 20}, {2000, 900, 5000}} { // old tokens, fresh ones, and room
			cases = append(cases, newCase(fmt.Sprint("append ", dtype, s), abi.Append{}, of(dtype, 3, 2, s[2], 11),
				of(dtype, 3, 2, s[0], 11), of(dtype, 3, 2, s[1], 11), of(abi.Int64, 3).cycling(float64(s[0]), 0, 5)))
		}
		for _, size := range []int{1, 3} {
			cases = append(cases, newCase(fmt.Sprint("gather ", dtype, size), abi.Gather{Axis: 1}, of(dtype, 700, 31, size), of(dtype, 700, 9, size), picks(9, 31)))
		}
	}
	return cases
}

func orderCases() (cases []testCase) {
	ties := []float64{3, nan, 0, math.Copysign(0, -1), -inf, 3, inf, -2, 0, -nan, 1e-42}
	for _, descending := range []bool{false, true} {
		for _, s := range [][3]int{{1, 1, 1}, {500, 21, 1}, {3, 5000, 1}, {3, 5000, 40}, {5, 300, 200}, {2, 777, 777}} {
			rising := func(i int) float64 { return float64(i / 3) }
			rareNaN := func(i int) float64 { return math.Sqrt(float64((i+1)%1000)-0.5) * math.Sin(float64(i)) }
			for i, x := range []tensor{f32(s[0], s[1]), f32(s[0], s[1]).cycling(ties...), f32(s[0], s[1]).with(rising), f32(s[0], s[1]).with(rareNaN)} {
				cases = append(cases, newCase(fmt.Sprint("sort ", descending, s, i), abi.ArgSort{Descending: descending}, of(abi.Int64, s[0], s[2]), x))
			}
		}
	}
	for _, dtype := range []abi.DType{abi.Float32, abi.Int32, abi.Int64} {
		for _, dims := range [][]int{{1, 1, 1}, {9, 3000, 1}, {300, 7, 5}, {2, 5, 2100}} {
			cases = append(cases, like(abi.Accumulate{Func: abi.Add, Axis: 1}, dtype, of(dtype, dims...)))
		}
	}
	return cases
}
