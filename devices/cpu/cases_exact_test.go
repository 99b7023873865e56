package cpu_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// exactCases are of integers and float64s, which must have the very bits of the reference's.
func exactCases() []testCase {
	return slices.Concat(doubleCases(), divisionCases(), plainReductionCases())
}

func f64(dims ...int) tensor { return of(abi.Float64, dims...) }

// pairs makes a case that takes each of some values with each of others.
func pairs(f abi.Func, dtype abi.DType, first, second []float64) testCase {
	m, n := len(first), len(second)
	return like(abi.Binary{Func: f}, dtype, of(dtype, m, 1).cycling(first...).to(m, n), of(dtype, n).cycling(second...).to(m, n))
}

func doubleCases() (cases []testCase) {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 2, 3, 0.5, -2.7, 1e-104, -1e-160, 1e110, 5e-324, inf, -inf, nan}
	for _, f := range []abi.Func{abi.Neg, abi.Abs, abi.Sqrt, abi.Relu, abi.Exp, abi.Log, abi.Tanh} {
		cases = append(cases, like(abi.Unary{Func: f}, abi.Float64, f64(31).cycling(special...)).onto(0))
	}
	for _, f := range []abi.Func{abi.Add, abi.Sub, abi.Mul, abi.Div, abi.Min, abi.Max, abi.Pow} {
		cases = append(cases, pairs(f, abi.Float64, special, special))
	}
	product := func(a, b tensor) testCase {
		c := matMul("of doubles", a, b)
		c.output.dtype = abi.Float64
		return c
	}
	return append(cases,
		like(abi.Binary{Func: abi.Pow}, abi.Float64, f64(70, 101).permuted(1, 0), f64(70).cycling(2, 3).to(101, 70)).then(abi.Sub, f64(101, 70)).swapped().onto(2),
		product(f64(1, 1), f64(1, 1)),
		product(f64(300, 237), f64(237, 1).fixed()),
		product(f64(90, 10), f64(10, 237)).then(abi.Mul, f64()).then(abi.Add, f64(237)).then(abi.Pow, f64().cycling(3)),
		product(f64(71, 50).permuted(1, 0), f64(200, 71).permuted(1, 0)).then(abi.Add, f64(50, 200)),
		product(f64(5, 2, 9, 33).permuted(1, 0, 2, 3), f64(2, 5, 33, 7)).then(abi.Add, f64(5, 1, 7)),
		product(f64(3, 9, 6), f64(6, 7).to(3, 6, 7)),
		product(f64(4, 5).cycling(0, 1, -2), f64(5, 6).cycling(inf, 1, 2, 3, 4, 5, 6)),
		product(f64(4, 5), f64(5, 6)).then(abi.Atan).untuned(),
		product(f64(4, 0), f64(0, 6)).untuned())
}

func divisionCases() (cases []testCase) {
	for _, dtype := range []abi.DType{abi.Uint8, abi.Int32, abi.Int64} {
		dividends, divisors := []float64{0, 1, -1, 7, -7, 6, -6, 100, math.MinInt32, math.MinInt64}, []float64{1, -1, 3, -3, 200, math.MaxInt32}
		for _, f := range []abi.Func{abi.Div, abi.Mod, abi.Rem} {
			x := of(dtype, 3, 2100)
			cases = append(cases,
				pairs(f, dtype, dividends, divisors),
				like(abi.Binary{Func: f}, dtype, x, x.cycling(divisors...)).then(abi.Mod, of(dtype).cycling(5)).onto(0),
				like(abi.Binary{Func: abi.Or}, dtype, x, x.cycling(1)).then(f, x).swapped().untuned())
		}
		if dtype.IsSigned() {
			cases = append(cases, like(abi.Unary{Func: abi.Abs}, dtype, of(dtype, 10).cycling(dividends...)))
		}
	}
	return cases
}

func plainReductionCases() (cases []testCase) {
	reduce := func(f abi.Func, x tensor) {
		name := fmt.Sprint("reduce ", f, x.dtype, x.Dims)
		cases = append(cases, newCase(name, abi.Reduce{Func: f, First: 1, Last: 1}, of(x.dtype, x.Dims[0], 1, x.Dims[2]), x))
	}
	for _, dims := range [][]int{{1, 1, 1}, {3000, 7, 1}, {2, 4, 2100}, {40, 30, 3}} {
		for _, dtype := range []abi.DType{abi.Uint8, abi.Int32, abi.Int64, abi.Float64} {
			for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Mul, abi.Min, abi.Max} {
				reduce(f, of(dtype, dims...))
			}
		}
		reduce(abi.Min, of(abi.Bool, dims...))
		reduce(abi.Max, of(abi.Bool, dims...))
		reduce(abi.Mul, f32(dims...))
	}
	for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Mul, abi.Min, abi.Max} {
		reduce(f, f64(20, 3, 1).cycling(-1, -2, -3, -4, nan, -6, -inf))
		reduce(f, of(abi.Int32, 2, 5, 2).cycling(math.MaxInt32, math.MinInt32)) // whose sums overflow
	}
	reduce(abi.Mul, f32(1, 4, 1).cycling(1e30, 1e30, 1e-30, 1e-30)) // out of range part of the way
	return cases
}
