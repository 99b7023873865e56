package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	defineReduction("ReduceMin", func(x *ir.Tensor, axes []int) *ir.Tensor { return x.Reduce(abi.Min, axes...) })
	defineReduction("ReduceMax", func(x *ir.Tensor, axes []int) *ir.Tensor { return x.Reduce(abi.Max, axes...) })
	defineReduction("ReduceProd", func(x *ir.Tensor, axes []int) *ir.Tensor { return summable(x).Reduce(abi.Mul, axes...) })
	defineReduction("ReduceSum", reduceSum)
	defineReduction("ReduceMean", meanAlong)
	defineReduction("ReduceSumSquare", sumOfSquares)
	defineReduction("ReduceL1", normL1)
	defineReduction("ReduceL2", normL2)
	defineReduction("ReduceLogSum", func(x *ir.Tensor, axes []int) *ir.Tensor { return sumAlong(working(x), axes).Unary(abi.Log) })
	defineReduction("ReduceLogSumExp", logSumExp)
	define("CumSum", cumulative(abi.Add, 0), "exclusive", "reverse")
	define("CumProd", cumulative(abi.Mul, 1), "exclusive", "reverse")
	define("LogCumSumExp", formula(logCumSumExp), "axis")
}

// defineReduction adds an operator whose function keeps the axes, with size 1, and
// may return a wider dtype.
func defineReduction(name string, reduce func(x *ir.Tensor, axes []int) *ir.Tensor) {
	define(name, func(n *node) *ir.Tensor {
		x := n.In(0)
		axes, _ := axesOf(n, 1)
		if len(axes) == 0 && !n.Flag("noop_with_empty_axes", false) {
			axes = ir.Axes(x.Rank())
		}
		y := reduce(x, axes).Cast(x.DType)
		if n.Flag("keepdims", true) {
			return y
		}
		return y.Squeeze(axes...)
	}, "axes", "keepdims", "noop_with_empty_axes")
}

// summable widens narrow floats, and leaves integers exact.
func summable(x *ir.Tensor) *ir.Tensor {
	if x.DType.IsFloat() {
		return working(x)
	}
	return x
}

// widened is summable that also gives integers 64 bits, for a sum that will be divided.
func widened(x *ir.Tensor) *ir.Tensor {
	if x.DType.IsInteger() && x.DType != abi.Uint64 {
		return x.Cast(abi.Int64)
	}
	return summable(x)
}

func sumAlong(x *ir.Tensor, axes []int) *ir.Tensor { return summable(x).Reduce(abi.Add, axes...) }

// reduceSum leaves a sum along one axis in its own dtype. The primitive rounds only
// once, and without a Cast the nodes that follow can read the sum in float32.
func reduceSum(x *ir.Tensor, axes []int) *ir.Tensor {
	if len(axes) == 1 {
		return x.Reduce(abi.Add, axes...)
	}
	return sumAlong(x, axes)
}

func meanAlong(x *ir.Tensor, axes []int) *ir.Tensor {
	if !x.DType.IsInteger() {
		return working(x).Reduce(abi.Mean, axes...)
	}
	// A mean of means would round more than once.
	sum := sumAlong(widened(x), axes)
	count := x.Len().Div(sum.Len().Max(dim.One)).Max(dim.One)
	return sum.Div(sizeAs(sum, count))
}

func sumOfSquares(x *ir.Tensor, axes []int) *ir.Tensor {
	x = summable(x)
	return sumAlong(x.Mul(x), axes)
}

func normL1(x *ir.Tensor, axes []int) *ir.Tensor { return sumAlong(x.Unary(abi.Abs), axes) }

func normL2(x *ir.Tensor, axes []int) *ir.Tensor {
	return sumOfSquares(working(x), axes).Unary(abi.Sqrt)
}

func logSumExp(x *ir.Tensor, axes []int) *ir.Tensor {
	x = working(x)
	// Taking out the largest prevents overflow, but ∞ − ∞ would be NaN.
	shift := x.Reduce(abi.Max, axes...)
	shift = shift.Unary(abi.Abs).Less(x.Like(math.Inf(1))).Select(shift, x.Like(0))
	return sumAlong(x.Sub(shift).Unary(abi.Exp), axes).Unary(abi.Log).Add(shift)
}

func cumulative(f abi.Func, identity float64) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor {
		x := n.In(0)
		axis, backwards := x.Axis(n.Expr(1).Static()), n.Flag("reverse", false)
		if backwards {
			x = x.Reverse(axis)
		}
		if n.Flag("exclusive", false) {
			x = padAxis(x, axis, dim.One, dim.Const(-1), x.Like(identity))
		}
		x = x.Accumulate(f, axis)
		if backwards {
			return x.Reverse(axis)
		}
		return x
	}
}

// logCumSumExp doubles the stretch that each element covers. One shift for a whole
// axis, as in logSumExp, would lose the small elements before a large one.
func logCumSumExp(n *node, x *ir.Tensor) *ir.Tensor {
	axis := x.Axis(n.Int("axis", 0))
	for reach := 1; dim.Const(reach).Less(x.Dim(axis)); reach *= 2 {
		earlier := padAxis(x, axis, dim.Const(reach), dim.Const(-reach), x.Like(math.Inf(-1)))
		gap := x.Equal(earlier).Select(x.Like(0), x.Sub(earlier).Unary(abi.Abs)) // ∞ − ∞ would be NaN
		x = logOnePlus(gap.Unary(abi.Neg).Unary(abi.Exp)).Add(x.Max(earlier))
	}
	return x
}
