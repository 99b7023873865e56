package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

var (
	floatFunctions = []abi.Func{
		abi.Neg, abi.Abs, abi.Sign, abi.Floor, abi.Ceil, abi.Round, abi.Sqrt, abi.Reciprocal, abi.Exp, abi.Log, abi.Erf,
		abi.Sin, abi.Cos, abi.Tanh, abi.Relu, abi.Sigmoid, abi.Silu, abi.Gelu, abi.GeluTanh,
		abi.Add, abi.Sub, abi.Mul, abi.Div, abi.Pow, abi.Min, abi.Max,
	}
	integerFunctions = []abi.Func{
		abi.Neg, abi.Abs, abi.Sign, abi.Not, abi.Relu,
		abi.Add, abi.Sub, abi.Mul, abi.Div, abi.Mod, abi.Rem, abi.Min, abi.Max, abi.And, abi.Or, abi.Xor,
	}
	predicates = []abi.Func{abi.Equal, abi.Less, abi.LessEqual}
	folds      = []abi.Func{abi.Add, abi.Mul, abi.Min, abi.Max, abi.Mean}

	// A function's number, in the kernels, is its place in this list.
	functions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(floatFunctions, integerFunctions, predicates, folds))))

	// integers are the dtypes that a 64-bit signed integer holds exactly.
	integers = []abi.DType{abi.Bool, abi.Int8, abi.Uint8, abi.Int16, abi.Uint16, abi.Int32, abi.Uint32, abi.Int64}
	// numbers are the dtypes that can be converted and compared.
	numbers = append([]abi.DType{abi.Float32, abi.Float16, abi.BFloat16}, integers...)
)

func numberOf(f abi.Func) int32 { return int32(slices.Index(functions, f)) }

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
