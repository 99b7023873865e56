package reference

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

// function has the forms of an abi.Func for floats, for signed and unsigned
// integers, and for Bool. A form is nil where the function is not defined.
type function struct{ float, signed, unsigned, logical any }

type functions map[abi.Func]function

// Each form is a func(T) T.
var unaries = functions{
	abi.Neg:        {neg[float64], neg[int64], neg[uint64], nil},
	abi.Abs:        {math.Abs, abs[int64], abs[uint64], nil},
	abi.Sign:       {sign[float64], sign[int64], sign[uint64], nil},
	abi.Not:        {nil, not[int64], not[uint64], func(x uint64) uint64 { return x ^ 1 }},
	abi.Relu:       {relu[float64], relu[int64], relu[uint64], nil},
	abi.Floor:      {float: math.Floor},
	abi.Ceil:       {float: math.Ceil},
	abi.Round:      {float: math.RoundToEven},
	abi.Sqrt:       {float: math.Sqrt},
	abi.Reciprocal: {float: func(x float64) float64 { return 1 / x }},
	abi.Exp:        {float: math.Exp},
	abi.Log:        {float: math.Log},
	abi.Erf:        {float: math.Erf},
	abi.Sin:        {float: math.Sin},
	abi.Cos:        {float: math.Cos},
	abi.Tan:        {float: math.Tan},
	abi.Asin:       {float: math.Asin},
	abi.Acos:       {float: math.Acos},
	abi.Atan:       {float: math.Atan},
	abi.Sinh:       {float: math.Sinh},
	abi.Cosh:       {float: math.Cosh},
	abi.Tanh:       {float: math.Tanh},
	abi.Asinh:      {float: math.Asinh},
	abi.Acosh:      {float: math.Acosh},
	abi.Atanh:      {float: math.Atanh},
	abi.Sigmoid:    {float: sigmoid},
	abi.Silu:       {float: func(x float64) float64 { return x * sigmoid(x) }},
	abi.Gelu:       {float: gelu},
	abi.GeluTanh:   {float: geluTanh},
}

// Each form is a func(T, T) T.
var binaries = functions{
	abi.Add: {add[float64], add[int64], add[uint64], nil},
	abi.Sub: {sub[float64], sub[int64], sub[uint64], nil},
	abi.Mul: {mul[float64], mul[int64], mul[uint64], nil},
	abi.Div: {div[float64], div[int64], div[uint64], nil},
	abi.Mod: {modFloat, mod[int64], mod[uint64], nil},
	abi.Rem: {math.Mod, rem[int64], rem[uint64], nil},
	abi.Pow: {math.Pow, pow[int64], pow[uint64], nil},
	abi.Min: {least[float64], least[int64], least[uint64], least[uint64]},
	abi.Max: {greatest[float64], greatest[int64], greatest[uint64], greatest[uint64]},
	abi.And: {nil, and[int64], and[uint64], and[uint64]},
	abi.Or:  {nil, or[int64], or[uint64], or[uint64]},
	abi.Xor: {nil, xor[int64], xor[uint64], xor[uint64]},
	abi.Shl: {unsigned: func(a, b uint64) uint64 { return a << b }},
	abi.Shr: {unsigned: func(a, b uint64) uint64 { return a >> b }},
}

// divisions fail if their second argument is the integer zero.
var divisions = []abi.Func{abi.Div, abi.Mod, abi.Rem}

// Each form is a func(T, T) bool.
var predicates = functions{
	abi.Equal:     {equal[float64], equal[int64], equal[uint64], equal[uint64]},
	abi.Less:      {less[float64], less[int64], less[uint64], less[uint64]},
	abi.LessEqual: {lessEqual[float64], lessEqual[int64], lessEqual[uint64], lessEqual[uint64]},
}

// on returns the form of f for dtype.
func (f function) on(dtype abi.DType) any {
	switch {
	case dtype.IsFloat():
		return f.float
	case dtype.IsSigned():
		return f.signed
	case dtype.IsInteger():
		return f.unsigned
	}
	return f.logical
}

func (choices functions) check(name abi.Func, dtype abi.DType, user string) error {
	f, ok := choices[name]
	if !ok {
		return fmt.Errorf("%s has no function %q", user, name)
	}
	if f.on(dtype) == nil {
		return undefined(name, dtype)
	}
	return nil
}
