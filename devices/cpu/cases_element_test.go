package cpu_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// like makes a case whose output has the dimensions of its last input.
func like(p abi.Primitive, dtype abi.DType, inputs ...tensor) testCase {
	last := inputs[len(inputs)-1]
	name := fmt.Sprint(abi.NameOf(p), p, last.dtype, inputs[0].Strides, last.Layout, dtype)
	return newCase(name, p, of(dtype, last.Dims...), inputs...)
}

func rowCases() (cases []testCase) {
	for _, dims := range [][]int{{1, 1}, {3000, 3}, {5, 16}, {70, 385}, {2, 20001}, {0, 4}, {4, 0}} {
		x, n := f32(dims...), dims[1]
		cases = append(cases,
			like(abi.Softmax{}, abi.Float32, x),
			like(abi.Normalize{Epsilon: 1e-2}, abi.Float32, x).then(abi.Mul, f32(n)).then(abi.Add, f32(n)),
			like(abi.Normalize{Epsilon: 1e-5, RMS: true}, abi.Float32, x))
	}
	for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Min, abi.Max} {
		for _, d := range [][3]int{{1, 1, 1}, {700, 19, 1}, {2, 20001, 1}, {3, 49, 2100}, {40, 600, 3}, {0, 2, 2}} {
			x := f32(d[0], d[1], 1, d[2]).with(func(i int) float64 { return 1 + math.Sin(float64(i)) })
			cases = append(cases, newCase(fmt.Sprint("reduce ", f, d), abi.Reduce{Func: f, First: 1, Last: 2}, f32(d[0], 1, 1, d[2]), x))
		}
		special := f32(20, 3).cycling(-1, -2, -3, -4, nan, -6, -inf)
		cases = append(cases,
			newCase("reduce NaN "+string(f), abi.Reduce{Func: f, First: 1, Last: 1}, f32(20, 1), special),
			newCase("reduce nothing "+string(f), abi.Reduce{Func: f, First: 1, Last: 1}, f32(2, 1), f32(2, 0)).untuned())
	}
	return slices.Concat(cases, withEpilogues(like(abi.Normalize{Epsilon: 1e-5}, abi.Float32, f32(3, 5, 21))), []testCase{
		like(abi.Softmax{}, abi.Float32, f32(30, 2).cycling(1e4, 1e4+1, -inf, -inf, 3, nan, 1, inf, -math.MaxFloat32)),
		like(abi.Normalize{Epsilon: 1e-5}, abi.Float32, f32(4, 64).cycling(1001, 1002, 1004, 1001)),
	})
}

func elementwiseCases() (cases []testCase) {
	special := []float64{0, 1, -1, 0.5, -2.5, 3.5, 20, -20, 200, -200, inf, -inf, nan}
	for _, f := range []abi.Func{
		abi.Neg, abi.Abs, abi.Sign, abi.Floor, abi.Ceil, abi.Round, abi.Sqrt, abi.Reciprocal, abi.Exp, abi.Log, abi.Erf,
		abi.Sin, abi.Cos, abi.Tanh, abi.Relu, abi.Sigmoid, abi.Silu, abi.Gelu, abi.GeluTanh,
	} {
		p := abi.Unary{Func: f}
		cases = append(cases, like(p, abi.Float32, f32(3, 37)), like(p, abi.Float32, f32(29).cycling(special...)).onto(0))
	}
	for _, f := range []abi.Func{abi.Add, abi.Sub, abi.Mul, abi.Div, abi.Min, abi.Max, abi.Pow} {
		p, row, column := abi.Binary{Func: f}, f32(13).cycling(special...).to(13, 13), f32(13, 1).cycling(special...).to(13, 13)
		cases = append(cases,
			like(p, abi.Float32, row, column), like(p, abi.Float32, column, row), like(p, abi.Float32, column, column),
			like(p, abi.Float32, f32(5, 33), f32(5, 33)).onto(1))
	}
	add, big := abi.Binary{Func: abi.Add}, f32(3, 7, 2501)
	cases = slices.Concat(cases, withEpilogues(like(add, abi.Float32, f32(4, 9, 35), f32(9, 1).to(4, 9, 35))), []testCase{
		like(add, abi.Float32, big, big).then(abi.Tanh).then(abi.Mul, big).onto(2),
		like(add, abi.Float32, f32(2, 99), f32(2, 99)).then(abi.Tanh).then(abi.Sub, f32(2, 99)).swapped().onto(2),
		like(add, abi.Float32, f32(70, 90).permuted(1, 0), f32(90, 70).strided(-70, -1)),
		like(add, abi.Float32, f32(), f32()),
		like(add, abi.Float32, f32(2, 0), f32(2, 0)),
		like(abi.Unary{Func: abi.Exp}, abi.Float32, f32(3, 1, 1).to(3, 4, 20)),
		like(abi.Unary{Func: abi.Atan}, abi.Float32, f32(5000)).untuned(),
		like(abi.Unary{Func: abi.Not}, abi.Bool, of(abi.Bool, 9)),
		like(abi.Binary{Func: abi.Xor}, abi.Bool, of(abi.Bool, 9), of(abi.Bool, 9)).then(abi.Or, of(abi.Bool, 9)),
	})
	for _, dtype := range []abi.DType{abi.Int64, abi.Int32} {
		x, y := of(dtype, 3, 2100), of(dtype, 3, 1).to(3, 2100)
		for _, f := range []abi.Func{abi.Add, abi.Sub, abi.Mul, abi.Min, abi.Max, abi.And, abi.Or, abi.Xor} {
			cases = append(cases, like(abi.Binary{Func: f}, dtype, x, y).then(abi.Neg).then(abi.Sub, x).onto(0))
		}
	}
	for _, dtype := range []abi.DType{abi.Bool, abi.Uint8, abi.Int32, abi.Int64, abi.Float32, abi.Float64} {
		x, y := of(dtype, 5, 31), of(dtype, 31).to(5, 31)
		for _, f := range []abi.Func{abi.Equal, abi.Less, abi.LessEqual} {
			cases = append(cases, like(abi.Compare{Func: f}, abi.Bool, x, y))
		}
		cases = append(cases, like(abi.Select{}, dtype, of(abi.Bool, 5, 1).to(5, 31), x, y).onto(1))
	}
	cast := []abi.DType{abi.Bool, abi.Uint8, abi.Int8, abi.Uint16, abi.Int16, abi.Int32, abi.Int64, abi.Float32, abi.Float64}
	for _, from := range cast {
		for _, to := range cast {
			cases = append(cases, like(abi.Cast{}, to, of(from, 7, 3).cycling(0, 1, -2.7, 99.5, 300.5, -40000, 1<<33+5, nan, -inf, 3<<62, -5<<62).permuted(1, 0)))
		}
	}
	return cases
}

// untunedCases are large enough for the reference kernels to be given them in parts.
func untunedCases() (cases []testCase) {
	x, integers := of(abi.Float64, 1, 70, 101), of(abi.Int32, 50, 30, 7)
	for _, c := range []testCase{
		like(abi.Binary{Func: abi.Rem}, abi.Float64, of(abi.Float64, 101).to(1, 70, 101), x).then(abi.Tan).onto(1),
		like(abi.Cast{}, abi.Int4, of(abi.Int8, 3, 3001)),
		like(abi.Cast{}, abi.Int16, of(abi.Int4, 3, 3001)),
		like(abi.Softmax{}, abi.Float64, x),
		like(abi.DFT{}, abi.Float32, f32(90, 32, 2)),
		like(abi.ArgSort{}, abi.Int64, integers),
		like(abi.Accumulate{Func: abi.Max, Axis: 1}, abi.Int32, integers),
		newCase("sum of integers", abi.Reduce{Func: abi.Add, First: 1, Last: 1}, of(abi.Int16, 50, 1, 7), of(abi.Int16, 50, 30, 7)),
	} {
		cases = append(cases, c.untuned())
	}
	return cases
}

func movementCases() (cases []testCase) {
	for _, dtype := range []abi.DType{abi.Uint8, abi.Float16, abi.Float32, abi.Int64} {
		for _, x := range []tensor{
			of(dtype), of(dtype, 0, 3), of(dtype, 70001),
			of(dtype, 131, 203).permuted(1, 0),
			of(dtype, 2, 3, 50, 61).permuted(0, 2, 3, 1),
			of(dtype, 2, 9, 11, 20).permuted(0, 3, 1, 2),
			of(dtype, 2, 9, 4, 16).permuted(0, 2, 1, 3),
			of(dtype, 9, 5, 3, 12).permuted(3, 2, 1, 0),
			of(dtype, 4, 1, 5).to(2, 4, 3, 5),
			of(dtype, 6, 7).strided(-20, 2),
		} {
			cases = append(cases, like(abi.Copy{}, dtype, x))
		}
		indices := of(abi.Int64, 2, 3).cycling(0, -1, 4, 2, -5, 4)
		cases = append(cases,
			newCase("concatenate", abi.Copy{}, of(dtype, 4, 3, 5).strided(50, 12, 1), of(dtype, 4, 3, 5)),
			newCase("scatter", abi.Copy{}, of(dtype, 20, 30).permuted(1, 0), of(dtype, 30, 20)),
			newCase("gather rows", abi.Gather{}, of(dtype, 2, 3, 20001), of(dtype, 5, 20001), indices),
			newCase("gather within", abi.Gather{Axis: 1}, of(dtype, 900, 2, 3, 2), of(dtype, 900, 5, 2), indices),
			newCase("gather elements", abi.GatherElements{Axis: 1}, of(dtype, 2, 3), of(dtype, 4, 5), indices),
			newCase("gather elements down", abi.GatherElements{}, of(dtype, 2, 3), of(dtype, 5, 4), indices))
	}
	literal := newCase("literal", abi.Literal{}, of(abi.Int64, 3))
	literal.params = []int{7, -1, 1 << 30}
	return append(cases, literal, newCase("iota", abi.Iota{}, of(abi.Int64, 9)), like(abi.Copy{}, abi.Int4, of(abi.Int4, 3, 5).permuted(1, 0)).untuned())
}
