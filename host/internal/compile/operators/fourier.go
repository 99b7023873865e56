package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// A signal's last axis is the real part and, if it has size 2, the imaginary part.

func init() {
	define("DFT", formula(fourierTransform), "axis", "inverse", "onesided")
	define("STFT", formula(shortTimeTransform), "onesided")
}

func fourierTransform(n *node, x *ir.Tensor) *ir.Tensor {
	axis := n.Int("axis", 1)
	if n.Given(2) {
		axis = n.Expr(2).Static()
	} else if n.Opset >= 20 {
		axis = -2
	}
	if x.Axis(axis) == x.Rank()-1 {
		ir.Fail("axis %d of %v holds the parts of numbers, and no signal", axis, x)
	}
	inverse, onesided := n.Flag("inverse", false), n.Flag("onesided", false)
	x = asComplex(x.MoveAxis(axis, -2))
	length := x.Dim(-2)
	if n.Given(1) {
		if length = n.Expr(1); length.Less(dim.One) {
			ir.Fail("expected a positive dft_length, got %v", length)
		}
	} else if inverse && onesided {
		length = length.Plus(-1).Times(2).Max(dim.Zero)
	}
	switch {
	case inverse && onesided:
		x = inverseSpectrum(wholeSpectrum(x, length)).Range(-1, dim.Zero, dim.One)
	case inverse:
		x = inverseSpectrum(withLength(x, -2, length))
	default:
		x = spectrum(withLength(x, -2, length), onesided)
	}
	return x.MoveAxis(-2, axis)
}

func asComplex(x *ir.Tensor) *ir.Tensor {
	if x.Dim(-1).Is(dim.Const(2)) {
		return x
	}
	if !x.Dim(-1).Is(dim.One) {
		ir.Fail("expected a signal whose last axis has size 1 or 2, got %v", x)
	}
	return withLength(x, -1, dim.Const(2))
}

// withLength cuts an axis short, or adds zeros to it.
func withLength(x *ir.Tensor, axis int, length dim.Expr) *ir.Tensor {
	return padAxis(x, axis, dim.Zero, length.Sub(x.Dim(axis)).Max(dim.Zero), x.Like(0)).Slice(axis, dim.Zero, length, 1)
}

// oneSide is how many frequencies determine the spectrum of a real signal.
func oneSide(length dim.Expr) dim.Expr { return length.Div(dim.Const(2)).Plus(1) }

// spectrum transforms x […, N, 2].
func spectrum(x *ir.Tensor, onesided bool) *ir.Tensor {
	y := x.Graph.Apply(abi.DFT{}, x.DType, x.Shape, x)
	if onesided {
		return y.Range(-2, dim.Zero, oneSide(y.Dim(-2)))
	}
	return y
}

// inverseSpectrum swaps the two parts before and after, which turns the other way.
func inverseSpectrum(x *ir.Tensor) *ir.Tensor {
	return spectrum(x.Reverse(-1), false).Reverse(-1).Div(sizeAs(x, x.Dim(-2)))
}

// wholeSpectrum restores the other side, which is the conjugate in a mirror.
func wholeSpectrum(side *ir.Tensor, length dim.Expr) *ir.Tensor {
	g := side.Graph
	side = withLength(side, -2, oneSide(length))
	mirror := side.Range(-2, dim.One, length.Sub(oneSide(length)).Plus(1)).Reverse(-2)
	return g.Concat(-2, side, mirror.Mul(g.Floats(side.DType, 1, -1)))
}

func shortTimeTransform(n *node, x *ir.Tensor) *ir.Tensor {
	if x.Rank() == 2 { // as PyTorch exports a real signal
		x = x.Unsqueeze(2)
	}
	if x.Rank() != 3 {
		ir.Fail("expected a signal of rank 3, got %v", x)
	}
	step, length := n.Expr(1), x.Dim(1)
	if n.Given(3) {
		length = n.Expr(3)
	} else if n.Given(2) {
		length = n.In(2).Len()
	}
	if step.Less(dim.One) || length.Less(dim.One) || x.Dim(1).Less(length) {
		ir.Fail("%v has no frames of length %v that are %v apart", x, length, step)
	}
	starts := n.Iota(x.Dim(1).Sub(length).Div(step).Plus(1)).Mul(sizeAsScalar(n.Graph, step))
	frames := x.Gather(1, starts.Unsqueeze(1).Add(n.Iota(length)))
	if n.Given(2) {
		frames = frames.Mul(n.In(2).Cast(x.DType).Reshape(length, dim.One))
	}
	return spectrum(asComplex(frames), n.Flag("onesided", true))
}
