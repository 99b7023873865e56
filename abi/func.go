package abi

// Func names an element-wise function. Its arguments and its result have one
// dtype. Integer arithmetic wraps, and a NaN argument gives NaN wherever IEEE
// 754 says so.
type Func string

// Functions of one argument, for [Unary] and epilogues.
const (
	Neg        Func = "neg"
	Abs        Func = "abs"
	Sign       Func = "sign"
	Not        Func = "not" // logical for Bool, bitwise for integers
	Floor      Func = "floor"
	Ceil       Func = "ceil"
	Round      Func = "round" // halves go to the even neighbour
	Sqrt       Func = "sqrt"
	Reciprocal Func = "reciprocal"
	Exp        Func = "exp"
	Log        Func = "log"
	Erf        Func = "erf"
	Sin        Func = "sin"
	Cos        Func = "cos"
	Tan        Func = "tan"
	Asin       Func = "asin"
	Acos       Func = "acos"
	Atan       Func = "atan"
	Sinh       Func = "sinh"
	Cosh       Func = "cosh"
	Tanh       Func = "tanh"
	Asinh      Func = "asinh"
	Acosh      Func = "acosh"
	Atanh      Func = "atanh"
	Relu       Func = "relu" // passes NaN on
	Sigmoid    Func = "sigmoid"
	Silu       Func = "silu"      // x·sigmoid(x)
	Gelu       Func = "gelu"      // x·(1 + erf(x/√2))/2
	GeluTanh   Func = "gelu_tanh" // x·(1 + tanh(√(2/π)·(x + 0.044715·x³)))/2
)

// Functions of two arguments, for [Binary] and epilogues.
const (
	Add Func = "add"
	Sub Func = "sub"
	Mul Func = "mul"
	Div Func = "div" // integers round towards zero; dividing one by zero is an error
	Mod Func = "mod" // the remainder with the sign of the divisor
	Rem Func = "rem" // the remainder with the sign of the dividend
	Pow Func = "pow"
	Min Func = "min" // NaN if either argument is
	Max Func = "max" // NaN if either argument is
	And Func = "and" // And, Or and Xor are logical for Bool, bitwise for integers
	Or  Func = "or"
	Xor Func = "xor"
	Shl Func = "shl" // Shl and Shr shift unsigned integers; by their width or more, to 0
	Shr Func = "shr"
)

// Predicates, for [Compare].
const (
	Equal     Func = "equal"
	Less      Func = "less"
	LessEqual Func = "less_equal"
)

// Mean is the arithmetic mean, for [Reduce] and [Pool].
const Mean Func = "mean"

// Step is one step of an epilogue, which carries each element y of a node's
// result through further functions before it is stored.
type Step struct {
	Func Func
	// Input is 0 for a function of one argument: y becomes Func(y). Otherwise it
	// is the index of a node input z, and y becomes Func(y, z). That input has
	// the result's dimensions and dtype, and any strides.
	Input int
	// Swap exchanges the arguments: y becomes Func(z, y).
	Swap bool
}
