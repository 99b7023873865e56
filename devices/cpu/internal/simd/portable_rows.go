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
		abi.Sign:       sign,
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

func sign(x float64) float64 {
	if math.Abs(x) > 0 {
		return math.Copysign(1, x)
	}
	return x
}

// power leaves only the special cases to math.Pow. Its last bits, for which that is
// several times slower, are lost in a float32.
func power(a, b float32) float32 {
	x, y := float64(a), float64(b)
	if x > 0 && x != 1 && x <= math.MaxFloat32 {
		return float32(math.Exp(y * math.Log(x)))
	}
	return float32(math.Pow(x, y))
}

func add(a, b float32) float32     { return a + b }
func greater(a, b float32) float32 { return max(a, b) }
func lesser(a, b float32) float32  { return min(a, b) }

func portableBinary() map[abi.Func]Binary {
	return map[abi.Func]Binary{
		abi.Add: zip(add), abi.Max: zip(greater), abi.Min: zip(lesser),
		abi.Sub: zip(func(a, b float32) float32 { return a - b }),
		abi.Mul: zip(func(a, b float32) float32 { return a * b }),
		abi.Div: zip(func(a, b float32) float32 { return a / b }),
		abi.Pow: zip(power),
	}
}

func zip(f func(a, b float32) float32) Binary {
	return func(dst, a, b Grid, rows, cols int) {
		for r := range rows {
			for c := range cols {
				*At[float32](dst, r, c) = f(*At[float32](a, r, c), *At[float32](b, r, c))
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
