package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// The operators that read a shape, or change it and leave the elements in order.

func init() {
	define("Identity", func(n *node) []value.Value { return []value.Value{n.Value(0)} })
	define("Shape", shape, "start", "end")
	define("Size", func(n *node) *ir.Tensor { return sizeAsScalar(n.Graph, n.In(0).Len()) })
	define("Reshape", reshape, "allowzero")
	define("Flatten", flatten, "axis")
	define("Squeeze", squeeze, "axes")
	define("Unsqueeze", unsqueeze, "axes")
}

func shape(n *node) *ir.Tensor {
	x := n.In(0)
	bound := func(name string, fallback int) int {
		axis := n.Int(name, fallback)
		if axis < 0 {
			axis += x.Rank()
		}
		return min(max(axis, 0), x.Rank())
	}
	start := bound("start", 0)
	return n.Literal(x.Shape[start:max(start, bound("end", x.Rank()))]...)
}

func reshape(n *node) *ir.Tensor {
	x, asked := n.In(0), n.Exprs(1)
	shape, inferred := slices.Clone(asked), -1
	for axis, size := range asked {
		switch {
		case size.Less(dim.Zero):
			if inferred >= 0 || !size.Is(dim.Const(-1)) {
				ir.Fail("cannot reshape %v to %v", x, asked)
			}
			shape[axis], inferred = dim.One, axis
		case axis < x.Rank() && size == x.Shape[axis]: // whether or not it is 0
		case !n.Flag("allowzero", false) && size.Is(dim.Zero):
			shape[axis] = x.Dim(axis)
		}
	}
	if inferred >= 0 {
		rest := dim.Product(shape)
		if rest.Is(dim.Zero) || x.Len().Hint()%rest.Hint() != 0 {
			ir.Fail("cannot reshape %v to %v", x, asked)
		}
		shape[inferred] = x.Len().Div(rest)
	}
	return x.Reshape(shape...)
}

func flatten(n *node) *ir.Tensor {
	x, axis := n.In(0), n.Int("axis", 1)
	if axis != x.Rank() {
		axis = x.Axis(axis)
	}
	return x.Reshape(dim.Product(x.Shape[:axis]), dim.Product(x.Shape[axis:]))
}

func squeeze(n *node) *ir.Tensor {
	x := n.In(0)
	axes, given := axesOf(n, 1)
	if !given {
		axes = slices.DeleteFunc(ir.Axes(x.Rank()), func(axis int) bool { return !x.Shape[axis].Is(dim.One) })
	}
	return x.Squeeze(axes...)
}

func unsqueeze(n *node) *ir.Tensor {
	x := n.In(0)
	axes, given := axesOf(n, 1)
	if !given {
		ir.Fail("it has no axes")
	}
	rank := x.Rank() + len(axes)
	shape := make([]dim.Expr, 0, rank)
	rest := x.Shape
	for axis := range rank {
		if slices.Contains(axes, axis) || slices.Contains(axes, axis-rank) {
			shape = append(shape, dim.One)
		} else if len(rest) > 0 {
			shape, rest = append(shape, rest[0]), rest[1:]
		} else {
			ir.Fail("cannot add the axes %v to %v", axes, x)
		}
	}
	return x.Reshape(shape...)
}

// axesOf returns the axes of an operator that took them as an attribute in early
// opsets and takes them as an input now.
func axesOf(n *node, input int) (axes []int, given bool) {
	if n.Given(input) {
		return n.Static(input), true
	}
	return n.IntList("axes"), n.Has("axes")
}

// sizes returns an input that is a shape.
func sizes(n *node, input int) []dim.Expr {
	shape := n.Exprs(input)
	if slices.ContainsFunc(shape, func(size dim.Expr) bool { return size.Less(dim.Zero) }) {
		ir.Fail("the shape %v has a negative dimension", shape)
	}
	return shape
}

// mergeFrom makes one axis of all those from the given one on.
func mergeFrom(x *ir.Tensor, axis int) *ir.Tensor {
	return x.Reshape(append(slices.Clone(x.Shape[:axis]), dim.Product(x.Shape[axis:]))...)
}

// distinctAxes counts axes of x from the start, and fails if one comes twice.
func distinctAxes(x *ir.Tensor, axes []int) []int {
	var resolved []int
	for _, axis := range axes {
		if slices.Contains(resolved, x.Axis(axis)) {
			ir.Fail("the axes %v name one axis of %v twice", axes, x)
		}
		resolved = append(resolved, x.Axis(axis))
	}
	return resolved
}

// soleElement returns an input of one element, of any rank, as a scalar.
func soleElement(n *node, i int) *ir.Tensor {
	if !n.In(i).Len().Is(dim.One) {
		ir.Fail("expected one element as input %d, got %v", i, n.In(i))
	}
	return n.In(i).Reshape()
}

// sizeAsScalar returns a size as an Int64 tensor of rank 0.
func sizeAsScalar(g *ir.Graph, size dim.Expr) *ir.Tensor { return g.Literal(size).Reshape() }

// positionsAlong returns each element's index along an axis, to broadcast against x.
func positionsAlong(x *ir.Tensor, axis int) *ir.Tensor {
	ones := slices.Repeat([]dim.Expr{dim.One}, x.Rank()-x.Axis(axis))
	return x.Graph.Iota(x.Dim(axis)).Reshape(ir.With(ones, 0, x.Dim(axis))...)
}
