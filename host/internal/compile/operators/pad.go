package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Pad", padOperator, "mode", "pads", "value")
	define("CenterCropPad", centerCropPad, "axes")
}

func padOperator(n *node) *ir.Tensor {
	y, mode := n.In(0), n.Choice("mode", "constant", "reflect", "edge", "wrap")
	pads, fill := dim.Consts(n.IntList("pads")...), blankLike(y)
	if n.Opset >= 11 {
		pads = n.Exprs(1)
	} else {
		fill = y.Like(n.Float("value", 0))
	}
	if n.Given(2) && !n.In(2).Len().Is(dim.Zero) {
		fill = soleElement(n, 2)
	}
	axes := axesOrAll(n, 3, y)
	if len(pads) != 2*len(axes) {
		ir.Fail("expected %d pads for the axes %v of %v, got %v", 2*len(axes), axes, y, pads)
	}
	// The last axis goes first, while there are fewest rows to take apart.
	for i, axis := range slices.Backward(axes) {
		if before, after := pads[i], pads[len(axes)+i]; mode == "constant" {
			y = padAxis(y, axis, before, after, fill)
		} else {
			y = padWithItself(y, axis, before, after, mode)
		}
	}
	return y
}

// padAxis puts a scalar before and after the elements of an axis. A negative count
// takes elements away.
func padAxis(x *ir.Tensor, axis int, before, after dim.Expr, fill *ir.Tensor) *ir.Tensor {
	axis = x.Axis(axis)
	border := func(count dim.Expr) *ir.Tensor { return fill.Expand(ir.With(x.Shape, axis, count.Max(dim.Zero))...) }
	return cropAxis(x.Graph.Concat(axis, border(before), x, border(after)), axis, before, after)
}

// cropAxis applies those pads that are negative.
func cropAxis(x *ir.Tensor, axis int, before, after dim.Expr) *ir.Tensor {
	from, to := before.Min(dim.Zero).Times(-1), x.Dim(axis).Add(after.Min(dim.Zero))
	if to.Less(from) {
		ir.Fail("the pads %v and %v remove more than there is of axis %d of %v", before, after, axis, x)
	}
	return x.Slice(axis, from, to.Sub(from), 1)
}

// padWithItself pads an axis with its own elements.
func padWithItself(x *ir.Tensor, axis int, before, after dim.Expr, mode string) *ir.Tensor {
	x = cropAxis(x, axis, before, after)
	g, size := x.Graph, x.Dim(axis)
	before, after = before.Max(dim.Zero), after.Max(dim.Zero)
	if before.Add(after) == dim.Zero {
		return x
	}
	if size.Is(dim.Zero) && !before.Add(after).Is(dim.Zero) {
		ir.Fail("axis %d of %v has no elements to pad with in the mode %s", axis, x, mode)
	}
	border := func(from, count dim.Expr) *ir.Tensor {
		return x.Gather(axis, foldIndices(g.Iota(count).Add(sizeAsScalar(g, from)), size, mode))
	}
	return g.Concat(axis, border(before.Times(-1), before), x, border(size, after))
}

// foldIndices brings indices that lie outside an axis of the given size into it.
func foldIndices(indices *ir.Tensor, size dim.Expr, mode string) *ir.Tensor {
	g, last := indices.Graph, size.Plus(-1)
	switch mode {
	case "edge":
		return indices.Max(indices.Like(0)).Min(sizeAsScalar(g, last))
	case "wrap":
		return indices.Binary(abi.Mod, sizeAsScalar(g, size))
	}
	period := sizeAsScalar(g, last.Times(2).Max(dim.One))
	indices = indices.Binary(abi.Mod, period)
	return indices.Min(period.Sub(indices))
}

func centerCropPad(n *node) *ir.Tensor {
	y, shape := n.In(0), sizes(n, 1)
	axes := axesOrAll(n, 2, y)
	if len(shape) != len(axes) {
		ir.Fail("expected a size for each of the axes %v, got %v", axes, shape)
	}
	half := func(e dim.Expr) dim.Expr { return e.Max(dim.Zero).Div(dim.Const(2)) }
	for i, axis := range axes {
		extra := shape[i].Sub(y.Dim(axis))
		before := half(extra).Sub(half(extra.Times(-1)))
		y = padAxis(y, axis, before, extra.Sub(before), blankLike(y)).Slice(axis, dim.Zero, shape[i], 1)
	}
	return y
}

// axesOrAll is axesOf for an operator that otherwise takes every axis of x.
func axesOrAll(n *node, input int, x *ir.Tensor) []int {
	axes, given := axesOf(n, input)
	if !given {
		return ir.Axes(x.Rank())
	}
	return distinctAxes(x, axes)
}
