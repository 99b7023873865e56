package reference

import "math"

func neg[T number](x T) T  { return -x }
func abs[T integer](x T) T { return x * sign(x) }
func not[T integer](x T) T { return ^x }
func relu[T number](x T) T { return max(x, 0) }

func add[T number](a, b T) T      { return a + b }
func sub[T number](a, b T) T      { return a - b }
func mul[T number](a, b T) T      { return a * b }
func div[T number](a, b T) T      { return a / b }
func rem[T integer](a, b T) T     { return a % b }
func least[T number](a, b T) T    { return min(a, b) }
func greatest[T number](a, b T) T { return max(a, b) }
func and[T integer](a, b T) T     { return a & b }
func or[T integer](a, b T) T      { return a | b }
func xor[T integer](a, b T) T     { return a ^ b }

func equal[T number](a, b T) bool     { return a == b }
func less[T number](a, b T) bool      { return a < b }
func lessEqual[T number](a, b T) bool { return a <= b }

func sign[T number](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return neg[T](1)
	}
	return x // zero or NaN
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// gelu avoids 1 + erf, which loses every digit when x is far below zero.
func gelu(x float64) float64 { return x * (math.Erfc(-x/math.Sqrt2) / 2) }

// geluTanh avoids the same loss, since (1 + tanh u)/2 is sigmoid(2u).
func geluTanh(x float64) float64 {
	return x * sigmoid(2*math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x))
}

func mod[T integer](a, b T) T {
	r := a % b
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return r
}

func modFloat(a, b float64) float64 {
	r := math.Mod(a, b)
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return math.Copysign(r, b)
}

// pow rounds towards zero, so a negative power of anything but ±1 is 0.
func pow[T integer](base, exponent T) T {
	if exponent < 0 {
		if abs(base) != 1 {
			return 0
		}
		exponent &= 1
	}
	result := T(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}
