package ir

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Sizes also pass through floats, as in ⌊height · 0.5⌋. Such an element is followed as
// the bits of a float64, through the functions that IEEE 754 defines to the last bit.

func followedFloat(dtype abi.DType) bool { return dtype == abi.Float32 || dtype == abi.Float64 }

func toBits(x float64) int { return int(math.Float64bits(x)) }

// FromBits returns the number that an element of [Tensor.FloatBits] stands for.
func FromBits(n int) float64 { return math.Float64frombits(uint64(n)) }

func floatFunction(f func(x, y float64) float64) *dim.Function {
	return &dim.Function{Evaluate: func(a, b int) (int, bool) { return toBits(f(FromBits(a), FromBits(b))), true }}
}

func floatPredicate(f func(x, y float64) bool) *dim.Function {
	return &dim.Function{Evaluate: func(a, b int) (int, bool) {
		if f(FromBits(a), FromBits(b)) {
			return 1, true
		}
		return 0, true
	}}
}

var floatFunctions = map[abi.Func]*dim.Function{
	abi.Add:        floatFunction(func(x, y float64) float64 { return x + y }),
	abi.Sub:        floatFunction(func(x, y float64) float64 { return x - y }),
	abi.Mul:        floatFunction(func(x, y float64) float64 { return x * y }),
	abi.Div:        floatFunction(func(x, y float64) float64 { return x / y }),
	abi.Min:        floatFunction(func(x, y float64) float64 { return min(x, y) }),
	abi.Max:        floatFunction(func(x, y float64) float64 { return max(x, y) }),
	abi.Neg:        floatFunction(func(x, _ float64) float64 { return -x }),
	abi.Reciprocal: floatFunction(func(x, _ float64) float64 { return 1 / x }),
	abi.Sqrt:       floatFunction(func(x, _ float64) float64 { return math.Sqrt(x) }),
	abi.Floor:      floatFunction(func(x, _ float64) float64 { return math.Floor(x) }),
	abi.Ceil:       floatFunction(func(x, _ float64) float64 { return math.Ceil(x) }),
	abi.Round:      floatFunction(func(x, _ float64) float64 { return math.RoundToEven(x) }),
	abi.Equal:      floatPredicate(func(x, y float64) bool { return x == y }),
	abi.Less:       floatPredicate(func(x, y float64) bool { return x < y }),
	abi.LessEqual:  floatPredicate(func(x, y float64) bool { return x <= y }),
}

// exactIntegers is where a float64 stops holding every integer.
const exactIntegers = 1 << 53

var (
	// Rounding twice is harmless here, since a float64 has over twice the digits.
	roundToFloat32 = floatFunction(func(x, _ float64) float64 { return float64(float32(x)) })
	widenFloat32   = &dim.Function{Evaluate: func(bits, _ int) (int, bool) {
		return toBits(float64(math.Float32frombits(uint32(bits)))), true
	}}
	integerToFloat = &dim.Function{Evaluate: func(n, _ int) (int, bool) {
		return toBits(float64(n)), -exactIntegers < n && n < exactIntegers
	}}
	floatToInteger = &dim.Function{Evaluate: func(bits, _ int) (int, bool) {
		return int(FromBits(bits)), math.Abs(FromBits(bits)) < exactIntegers
	}}
)

// combineFloats follows one element of a primitive that takes or gives floats.
func (v *Tensor) combineFloats(a, b dim.Expr, decide bool) (y dim.Expr, ok bool) {
	var f *dim.Function
	switch op := v.Op.(type) {
	case abi.Cast:
		switch {
		case !v.Inputs[0].DType.IsFloat():
			f = integerToFloat
		case v.DType.IsInteger():
			f = floatToInteger
		case v.DType.IsFloat():
			return v.rounded(a), true
		}
	case abi.Unary:
		f = floatFunctions[op.Func]
	case abi.Binary:
		f = floatFunctions[op.Func]
	case abi.Compare:
		return truth(decide && floatFunctions[op.Func].Call(a, b).Is(dim.One)), decide
	}
	if f == nil {
		return dim.Zero, false
	}
	return v.rounded(f.Call(a, b)), true
}

func (v *Tensor) rounded(element dim.Expr) dim.Expr {
	if v.DType == abi.Float32 {
		return roundToFloat32.Call(element, element)
	}
	return element
}
