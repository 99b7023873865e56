package abi

// The element-wise primitives. Their inputs have the output's dimensions and any
// strides. The output may be the very memory of a dense input of the same width,
// an input of the epilogue included.

func init() { define(Unary{}, Binary{}, Compare{}, Select{}, Cast{}, Bitcast{}) }

// Unary computes Func(x). It may have an epilogue.
type Unary struct {
	Func Func `json:"func"`
}

// Binary computes Func(a, b). It may have an epilogue.
type Binary struct {
	Func Func `json:"func"`
}

// Compare computes the Bool Func(a, b), which is false if either is NaN.
type Compare struct {
	Func Func `json:"func"`
}

// Select takes (condition, a, b), and picks a where the Bool condition holds.
type Select struct{}

// Cast converts x to the output's dtype. Conversion to a float rounds to the
// nearest, ties to even. A float becomes an integer by rounding towards zero, and
// an integer wraps to fit; NaN and ±∞ become 0. Whatever is not zero is true.
type Cast struct{}

// Bitcast reads the bits of x as the output's dtype, which has the same width and
// is not Bool.
type Bitcast struct{}

func (Unary) traits() Traits   { return Strided | InPlace | HasEpilogue }
func (Binary) traits() Traits  { return Strided | InPlace | HasEpilogue }
func (Compare) traits() Traits { return Strided | InPlace }
func (Select) traits() Traits  { return Strided | InPlace }
func (Cast) traits() Traits    { return Strided | InPlace }
func (Bitcast) traits() Traits { return Strided | InPlace }
