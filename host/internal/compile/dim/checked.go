package dim

import "math"

// Error is what arithmetic panics with when it is undefined for the hints. The
// compiler recovers it, so that shape rules need no error handling.
type Error string

func (e Error) Error() string { return string(e) }

func must(n int, ok bool) int {
	if !ok {
		panic(Error("a size overflows 64 bits"))
	}
	return n
}

func add(a, b int) (int, bool) {
	c := a + b
	return c, (c > a) == (b > 0)
}

func mul(a, b int) (int, bool) {
	c := a * b
	return c, a == 0 || c/a == b && (a != -1 || b != math.MinInt)
}

func floorDiv(a, b int) (int, bool) {
	if b == 0 || a == math.MinInt && b == -1 {
		return 0, false
	}
	q := a / b
	if a%b != 0 && (a < 0) != (b < 0) {
		q--
	}
	return q, true
}
