package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Transpose", transpose, "perm")
	define("Expand", expand)
	define("Concat", concat, "axis")
	define("Split", split, "axis", "split", "num_outputs")
	define("Slice", slice, "starts", "ends", "axes")
}

func transpose(n *node) *ir.Tensor {
	reversed := ir.Axes(n.In(0).Rank())
	slices.Reverse(reversed)
	return n.In(0).Transpose(n.IntList("perm", reversed...)...)
}

func expand(n *node) *ir.Tensor {
	x := n.In(0)
	return x.Expand(ir.BroadcastShapes(x.Shape, sizes(n, 1))...)
}

func concat(n *node) *ir.Tensor {
	n.Require("axis")
	return n.Concat(n.Int("axis", 0), n.Inputs()...)
}

func split(n *node) []*ir.Tensor {
	x, axis := n.In(0), n.Int("axis", 0)
	lengths := dim.Consts(n.IntList("split")...)
	if n.Given(1) {
		lengths = n.Exprs(1)
	}
	if parts := n.Int("num_outputs", n.NumOutputs()); parts != n.NumOutputs() {
		ir.Fail("it has %d outputs, and num_outputs is %d", n.NumOutputs(), parts)
	}
	if len(lengths) == 0 { // equal parts, the last of which may be short
		left, part := x.Dim(axis), x.Dim(axis).CeilDiv(dim.Const(n.NumOutputs()))
		for range n.NumOutputs() {
			lengths = append(lengths, part.Min(left))
			left = left.Sub(part.Min(left))
		}
	}
	if len(lengths) != n.NumOutputs() {
		ir.Fail("it has %d outputs and the lengths %v", n.NumOutputs(), lengths)
	}
	return splitInto(x, axis, lengths)
}

func splitInto(x *ir.Tensor, axis int, lengths []dim.Expr) []*ir.Tensor {
	parts, start := make([]*ir.Tensor, len(lengths)), dim.Zero
	for i, length := range lengths {
		parts[i], start = x.Range(axis, start, start.Add(length)), start.Add(length)
	}
	if !start.Is(x.Dim(axis)) {
		ir.Fail("the lengths %v do not add up to axis %d of %v", lengths, axis, x)
	}
	return parts
}

func slice(n *node) *ir.Tensor {
	starts, ends := dim.Consts(n.IntList("starts")...), dim.Consts(n.IntList("ends")...)
	if n.Opset >= 10 || n.Given(1) {
		starts, ends = n.Exprs(1), n.Exprs(2)
	} else {
		n.Require("starts", "ends")
	}
	axes, given := axesOf(n, 3)
	if !given {
		axes = ir.Axes(len(starts))
	}
	steps := slices.Repeat([]int{1}, len(starts))
	if n.Given(4) {
		steps = n.Static(4)
	}
	if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) || slices.Contains(steps, 0) {
		ir.Fail("the starts %v, ends %v, axes %v and steps %v do not make a slice", starts, ends, axes, steps)
	}
	y := n.In(0)
	for i, axis := range distinctAxes(y, axes) {
		y = sliceAxis(y, axis, starts[i], ends[i], steps[i])
	}
	return y
}

// sliceAxis slices as Python does.
func sliceAxis(x *ir.Tensor, axis int, start, end dim.Expr, step int) *ir.Tensor {
	size := x.Dim(axis)
	// Exporters write "to the end" as the extreme integers, which would overflow.
	const far = abi.MaxElements + 1
	step = min(max(step, -far), far)
	clamp := func(index dim.Expr, low int, high dim.Expr) dim.Expr {
		if index.Less(dim.Zero) {
			index = index.Max(dim.Const(-far)).Add(size)
		} else if index.Hint() > far {
			index = index.Min(dim.Const(far))
		}
		return index.Max(dim.Const(low)).Min(high)
	}
	if step > 0 {
		start, end = clamp(start, 0, size), clamp(end, 0, size)
	} else {
		start, end = clamp(start, 0, size.Plus(-1)), clamp(end, -1, size.Plus(-1))
	}
	count := end.Sub(start).CeilDiv(dim.Const(step)).Max(dim.Zero)
	if count == dim.One {
		step = 1 // a huge stride would overflow
	}
	return x.Slice(axis, start, count, step)
}
