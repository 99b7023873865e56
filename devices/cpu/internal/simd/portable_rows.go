package simd

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

func portableUnary() map[abi.Func]Unary {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	routines := map[abi.Func]Unary{}
	for name, f := range map[abi.Func]func(float64) float64{
		abi.Abs: math.Abs, abi.Floor: math.Floor, abi.Ceil: math.Ceil, abi.Round: math.RoundToEven,
		abi.Sqrt: math.Sqrt, abi.Exp: math.Exp, abi.Log: math.Log, abi.Erf: math.Erf,
		abi.Sin: math.Sin, abi.Cos: math.Cos, abi.Tanh: math.Tanh, abi.Sigmoid: sigmoid,
		abi.Neg:        func(x float64) float64 { return -x },
		abi.Reciprocal: func(x float64) float64 { return 1 / x },
		abi.Relu:       func(x float64) float64 { return max(x, 0) },
		abi.Silu:       func(x float64) float64 { return x * sigmoid(x) },
		abi.Gelu:       func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
		abi.GeluTanh:   func(x float64) float64 { return x * sigmoid(math.Sqrt(8/math.Pi)*(x+0.044715*x*x*x)) },
	} {
		routines[name] = func(dst, x Grid, rows, cols int) {
			for r := range rows {
				out := dst.Floats(r, cols)
				for c, value := range x.Floats(r, cols) {
					out[c] = float32(f(float64(value)))
				}
			}
		}
	}
	return routines
}

func add(a, b float32) float32     { return a + b }
func greater(a, b float32) float32 { return max(a, b) }
func lesser(a, b float32) float32  { return min(a, b) }

func portableBinary() map[abi.Func]Binary {
	return map[abi.Func]Binary{
		abi.Add: Zip(add), abi.Max: Zip(greater), abi.Min: Zip(lesser),
		abi.Sub: Zip(func(a, b float32) float32 { return a - b }),
		abi.Mul: Zip(func(a, b float32) float32 { return a * b }),
		abi.Div: Zip(func(a, b float32) float32 { return a / b }),
		abi.Pow: Zip(func(a, b float32) float32 { return float32(math.Pow(float64(a), float64(b))) }),
	}
}

// Zip makes a routine that applies f to grids of any strides.
func Zip[X, Y any](f func(a, b X) Y) Binary {
	return func(dst, a, b Grid, rows, cols int) {
		for r := range rows {
			for c := range cols {
				*At[Y](dst, r, c) = f(*At[X](a, r, c), *At[X](b, r, c))
			}
		}
	}
}

func fold(f func(total, x float32) float32) Fold {
	return func(dst *float32, x Grid, rows, cols int) {
		totals := unsafe.Slice(dst, rows)
		for r := range totals {
			for _, value := range x.Floats(r, cols) {
				totals[r] = f(totals[r], value)
			}
		}
	}
}

func expSum(dst, x Grid, shifts, sums *float32, rows, cols int) {
	for r, shift := range unsafe.Slice(shifts, rows) {
		out, sum := dst.Floats(r, cols), 0.0
		for c, value := range x.Floats(r, cols) {
			e := math.Exp(float64(value - shift))
			out[c], sum = float32(e), sum+e
		}
		unsafe.Slice(sums, rows)[r] += float32(sum)
	}
}
