package dim

import "math"

// bounds is a range that holds every value of an expression. Floats saturate where
// integers would wrap.
type bounds struct{ low, high float64 }

// exactLimit is where floats stop holding every integer.
const exactLimit = 1 << 53

var unbounded = bounds{math.Inf(-1), math.Inf(1)}

func exactly(n int) bounds { return bounds{float64(n), float64(n)}.outwards() }

// outwards makes up for any rounding, by moving a large bound one float out.
func (b bounds) outwards() bounds {
	if math.Abs(b.low) >= exactLimit {
		b.low = math.Nextafter(b.low, math.Inf(-1))
	}
	if math.Abs(b.high) >= exactLimit {
		b.high = math.Nextafter(b.high, math.Inf(1))
	}
	return b
}

func (b bounds) plus(c bounds) bounds { return bounds{b.low + c.low, b.high + c.high}.outwards() }

func (b bounds) times(c bounds) bounds {
	result := bounds{math.Inf(1), math.Inf(-1)}
	for _, x := range []float64{b.low, b.high} {
		for _, y := range []float64{c.low, c.high} {
			corner := x * y
			if x == 0 || y == 0 { // an infinite bound is never reached, so 0·∞ is 0
				corner = 0
			}
			result = bounds{min(result.low, corner), max(result.high, corner)}
		}
	}
	return result.outwards()
}

func (k kind) bounds(a, b bounds) bounds {
	switch k {
	case product:
		return a.times(b)
	case minimum:
		return bounds{min(a.low, b.low), min(a.high, b.high)}
	case maximum:
		return bounds{max(a.low, b.low), max(a.high, b.high)}
	case broadcast:
		return bounds{min(a.low, b.low), max(a.high, b.high)}
	}
	if k == opaque || b.low < 0 {
		return unbounded
	}
	return bounds{min(a.low, 0), max(a.high, 0)} // dividing by 1 or more moves towards zero
}

func (e Expr) bounds() bounds {
	if e.sum == nil {
		return exactly(e.constant)
	}
	return e.sum.bounds.plus(exactly(e.constant))
}

// neverAbove reports whether e ≤ f can be shown for all inputs.
func (e Expr) neverAbove(f Expr) bool {
	switch {
	case e.sum == f.sum:
		return e.constant <= f.constant
	case e.sum == nil || f.sum == nil: // no subtraction, since the constant may be extreme
		return e.bounds().high <= f.bounds().low
	}
	return f.Sub(e).bounds().low >= 0
}
