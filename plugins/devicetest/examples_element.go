package devicetest

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

var (
	unaryFunctions = []abi.Func{
		abi.Neg, abi.Abs, abi.Sign, abi.Not, abi.Floor, abi.Ceil, abi.Round, abi.Sqrt, abi.Reciprocal,
		abi.Exp, abi.Log, abi.Erf, abi.Sin, abi.Cos, abi.Tan, abi.Asin, abi.Acos, abi.Atan,
		abi.Sinh, abi.Cosh, abi.Tanh, abi.Asinh, abi.Acosh, abi.Atanh,
		abi.Relu, abi.Sigmoid, abi.Silu, abi.Gelu, abi.GeluTanh,
	}
	// Of the functions of two arguments, the partial ones are not defined for every second argument.
	totalFunctions   = []abi.Func{abi.Add, abi.Sub, abi.Mul, abi.Min, abi.Max, abi.And, abi.Or, abi.Xor, abi.Shl, abi.Shr}
	partialFunctions = []abi.Func{abi.Div, abi.Mod, abi.Rem, abi.Pow}
	predicates       = []abi.Func{abi.Equal, abi.Less, abi.LessEqual}
	castTargets      = []abi.DType{abi.Float32, abi.Float16, abi.BFloat16, abi.Int64, abi.Int32, abi.Uint8, abi.Bool}
)

func unaries(dtype abi.DType, n int) (list []example) {
	x := some(dtype, n, 3, 19).sprinkled(math.NaN(), 0, 0.5, -1.5)
	for _, f := range unaryFunctions {
		list = append(list, use(abi.Unary{Func: f}, x, x))
	}
	return list
}

func binaries(dtype abi.DType, n int) (list []example) {
	x := some(dtype, n, 3, 19).sprinkled(math.NaN(), 0)
	for _, f := range totalFunctions {
		list = append(list, use(abi.Binary{Func: f}, x, x, x))
	}
	for _, f := range partialFunctions {
		list = append(list, use(abi.Binary{Func: f}, x, x, x.from(1, 3)))
	}
	truth, scalar := some(abi.Bool, x.dims...), some(dtype)
	for _, f := range predicates {
		list = append(list, use(abi.Compare{Func: f}, truth, x, x))
	}
	return append(list, use(abi.Select{}, x, truth, x, x), use(abi.Binary{Func: abi.Add}, scalar, scalar, scalar))
}

func conversions(dtype abi.DType, n int) (list []example) {
	x := some(dtype, n, 20).sprinkled(math.NaN(), math.Inf(1), 0)
	for _, to := range castTargets {
		y := some(to, x.dims...)
		list = append(list, use(abi.Cast{}, y, x), use(abi.Bitcast{}, y, x))
	}
	return append(list, use(abi.Cast{}, x, some(abi.Float32, x.dims...).sprinkled(0)))
}

func movements(dtype abi.DType, n int) []example {
	x, picked := some(dtype, n, 7, 12), some(dtype, n, 4, 12)
	list := []example{
		use(abi.Copy{}, x, x),
		use(abi.Copy{}, some(dtype, 2, n, 3, 2, 4), some(dtype, 2, n, 3, 2, 4)),
		use(abi.Gather{Axis: 1}, x, x, indices(7, 7)),
		use(abi.Gather{Axis: 0}, some(dtype, n, 5, 12), some(dtype, 9, 12), indices(9, n, 5)),
		use(abi.GatherElements{Axis: 2}, x, x, indices(12, x.dims...)),
		use(abi.GatherElements{Axis: 1}, picked, x, indices(7, picked.dims...)),
		use(abi.Append{}, some(dtype, n, 2, 9, 12), some(dtype, n, 2, 7, 12), some(dtype, n, 2, 2, 12), some(abi.Int64, n).from(0, 7)),
		use(abi.Append{}, some(dtype, n, 2, 5, 12), some(dtype, n, 2, 0, 12), some(dtype, n, 2, 3, 12), some(abi.Int64, n).from(0, 0)),
		use(abi.Literal{}, some(dtype, 3)).with(7, -1, 1<<30),
		use(abi.Iota{}, some(dtype, 37*n)),
	}
	for _, f := range []abi.Func{"", abi.Add, abi.Mul, abi.Min, abi.Max} {
		list = append(list, use(abi.Scatter{Axis: 1, Func: f}, x, x, indices(7, picked.dims...), picked))
	}
	return list
}

func reductions(dtype abi.DType, n int) (list []example) {
	x, rows := some(dtype, n, 5, 9), some(dtype, n, 2, 77)
	for _, f := range []abi.Func{abi.Add, abi.Mul, abi.Min, abi.Max, abi.Mean} {
		list = append(list,
			use(abi.Reduce{Func: f, First: 1, Last: 1}, some(dtype, n, 1, 9), x),
			use(abi.Reduce{Func: f, First: 1, Last: 2}, some(dtype, n, 1, 1), x),
			use(abi.Accumulate{Func: f, Axis: 1}, x, x))
	}
	signal, odd := weights(dtype, 16, n, 16, 2), weights(dtype, 15, n, 15, 2)
	return append(list,
		use(abi.Reduce{Func: abi.Add, First: 1, Last: 1}, some(dtype, n, 1), some(dtype, n, 0)),
		use(abi.ArgSort{}, some(abi.Int64, x.dims...), x.sprinkled(math.NaN(), 0)),
		use(abi.ArgSort{Descending: true}, some(abi.Int64, n, 2, 5), rows),
		use(abi.Bounds{}, some(dtype, 2), rows.sprinkled(math.NaN())),
		use(abi.Bounds{}, some(dtype, 2), x.from(1, 2)),
		use(abi.Softmax{}, x, x),
		use(abi.Softmax{}, rows, rows.from(94, 100).sprinkled(0)), // exp overflows unless the maximum is taken off
		use(abi.Normalize{Epsilon: 1e-5}, rows, rows),
		use(abi.Normalize{Epsilon: 0.5, RMS: true}, x, x),
		use(abi.DFT{}, signal, signal),
		use(abi.DFT{}, odd, odd))
}

// invalid returns examples whose data makes them fail.
func invalid() []example {
	x, whole := some(abi.Float32, 3, 4), some(abi.Int64, 3, 4)
	beyond, cache := whole.from(3, 4), some(abi.Float32, 1, 2, 3, 4)
	return []example{
		use(abi.Gather{}, x, x, some(abi.Int64, 3).from(3, 3)),
		use(abi.GatherElements{}, x, x, beyond),
		use(abi.Scatter{}, x, x, beyond, x),
		use(abi.Append{}, cache, cache, cache, some(abi.Int64, 1).from(1, 1)),
		use(abi.Binary{Func: abi.Div}, whole, whole, whole.from(0, 0)),
	}
}
