package host_test

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// randomSteps each add a few nodes after x, or return no value if x does not suit them.
// All are continuous, so that rounding cannot grow into a different answer.
var randomSteps = []func(g *randomGraph, x randomValue) randomValue{
	randomActivation, randomActivation, randomArithmetic, randomArithmetic, randomArithmetic, randomWhere,
	randomTranspose, randomTranspose, randomSlice, randomReshape, randomExpand, randomConcat, randomGather,
	randomReduce, randomSoftmax, randomNorm, randomLinear, randomLinear, randomAttention,
	randomConv, randomConv, randomPool, randomCompress,
}

func resized(shape []int, axis, size int) []int {
	return slices.Replace(slices.Clone(shape), axis, axis+1, size)
}

func randomActivation(g *randomGraph, x randomValue) randomValue {
	switch g.IntN(6) {
	case 0:
		return g.each("Mul", x, g.each("Sigmoid", x))
	case 1:
		erf := g.each("Erf", g.each("Div", x, g.scalar(math.Sqrt2)))
		return g.each("Mul", g.each("Mul", x, g.each("Add", erf, g.scalar(1))), g.scalar(0.5))
	case 2:
		return g.each("Clip", x, g.scalar(pick[float32](g, 0, -0.25)), g.scalar(0.5))
	}
	return g.each(pick(g, "Relu", "Relu", "Tanh", "Sigmoid", "Gelu", "Neg", "Abs", "Identity"), x)
}

func randomArithmetic(g *randomGraph, x randomValue) randomValue {
	operands := []randomValue{x, g.partner(x)}
	if g.IntN(2) == 0 {
		slices.Reverse(operands)
	}
	return g.op(pick(g, "Add", "Add", "Sub", "Mul", "Max", "Min"), nil, x.shape, operands...)
}

func randomWhere(g *randomGraph, x randomValue) randomValue {
	y := g.partner(x)
	return g.op("Where", nil, x.shape, g.each("Less", x, y), y, x)
}

func (g *randomGraph) transpose(x randomValue, perm ...int) randomValue {
	return g.op("Transpose", settings{"perm": int64s(perm...)}, ir.Permute(x.shape, perm), x)
}

func randomTranspose(g *randomGraph, x randomValue) randomValue {
	return g.transpose(x, g.Perm(len(x.shape))...)
}

func randomSlice(g *randomGraph, x randomValue) randomValue {
	axis, step := g.IntN(len(x.shape)), pick(g, 1, 2, -1, -2)
	start, end, size := g.IntN(2), math.MaxInt, x.shape[axis]
	if size < 2 {
		start = 0
	}
	if size < 0 {
		size = g.symbol()
	} else {
		size = (size-start-1)/max(step, -step) + 1
	}
	if step < 0 {
		start, end = -1-start, math.MinInt
	}
	return g.op("Slice", nil, resized(x.shape, axis, size), x, g.ints(start), g.ints(end), g.ints(axis), g.ints(step))
}

// randomReshape merges the last two axes or splits the last, by a computed shape.
func randomReshape(g *randomGraph, x randomValue) randomValue {
	rank := len(x.shape)
	sizes := func(from, to int) randomValue {
		return g.op("Shape", settings{"start": int64(from), "end": int64(to)}, nil, x)
	}
	reshape := func(kept int, tail randomValue, shape ...int) randomValue {
		target := g.op("Concat", settings{"axis": int64(0)}, nil, sizes(0, kept), tail)
		return g.op("Reshape", settings{"allowzero": int64(1)}, slices.Concat(x.shape[:kept], shape), x, target)
	}
	switch last := x.shape[rank-1]; {
	case last > 0 && last%2 == 0 && rank < 5 && g.IntN(2) == 0:
		return reshape(rank-1, g.ints(2, last/2), 2, last/2)
	case rank < 2:
		return randomValue{}
	case last < 0 || x.shape[rank-2] < 0:
		return reshape(rank-2, g.each("Mul", sizes(rank-2, rank-1), sizes(rank-1, rank)), g.symbol())
	default:
		return reshape(rank-2, g.ints(last*x.shape[rank-2]), last*x.shape[rank-2])
	}
}

func randomExpand(g *randomGraph, x randomValue) randomValue {
	if len(x.shape) > 3 {
		return randomValue{}
	}
	axis, size := g.IntN(len(x.shape)+1), 1+g.IntN(3)
	shape := slices.Insert(slices.Clone(x.shape), axis, size)
	ones := slices.Repeat([]int{1}, len(shape))
	return g.op("Expand", nil, shape, g.each("Unsqueeze", x, g.ints(axis)), g.ints(resized(ones, axis, size)...))
}

func randomConcat(g *randomGraph, x randomValue) randomValue {
	axis := g.IntN(len(x.shape))
	size := 2 * x.shape[axis]
	if size < 0 {
		size = g.symbol()
	}
	return g.op("Concat", settings{"axis": int64(axis)}, resized(x.shape, axis, size), randomArithmetic(g, x), x)
}

func randomGather(g *randomGraph, x randomValue) randomValue {
	axis, indices := g.IntN(len(x.shape)), make([]int, 1+g.IntN(4))
	if x.shape[axis] < 0 {
		return randomValue{}
	}
	for i := range indices {
		indices[i] = g.IntN(2*x.shape[axis]) - x.shape[axis]
	}
	return g.op("Gather", settings{"axis": int64(axis)}, resized(x.shape, axis, len(indices)), x, g.ints(indices...))
}

func randomReduce(g *randomGraph, x randomValue) randomValue {
	axis, op := g.IntN(len(x.shape)), pick(g, "ReduceSum", "ReduceMean", "ReduceMax")
	if x.shape[axis] < 0 {
		op = "ReduceSum" // the others have no finite value for an empty axis
	}
	y := g.op(op, nil, resized(x.shape, axis, 1), x, g.ints(axis))
	return pick(g, y, g.each("Sub", x, y))
}

func randomSoftmax(g *randomGraph, x randomValue) randomValue {
	return g.op("Softmax", settings{"axis": int64(g.IntN(len(x.shape)))}, x.shape, x)
}

// randomNorm is a layer norm or an RMS norm, as exporters spell them out.
func randomNorm(g *randomGraph, x randomValue) randomValue {
	width := x.shape[len(x.shape)-1]
	if width < 0 {
		return randomValue{}
	}
	if g.IntN(3) == 0 {
		return g.op("LayerNormalization", settings{"epsilon": float32(0.1)}, x.shape, x, g.weights(width), g.weights(width))
	}
	if g.IntN(2) == 0 {
		x = g.each("Sub", x, g.each("ReduceMean", x, g.ints(-1)))
	}
	variance := g.each("ReduceMean", g.each("Pow", x, g.scalar(2)), g.ints(-1))
	return g.each("Mul", g.each("Div", x, g.each("Sqrt", g.each("Add", variance, g.scalar(0.1)))), g.weights(width))
}

func randomLinear(g *randomGraph, x randomValue) randomValue {
	last, width := len(x.shape)-1, pick(g, 1, 4, 8, 17, 50)
	if x.shape[last] < 0 {
		return randomValue{}
	}
	w := pick(g, g.weights, g.weights, g.input)(x.shape[last], width)
	y := g.op("MatMul", nil, resized(x.shape, last, width), x, w)
	return pick(g, y, g.each("Add", y, g.weights(width)))
}

func randomAttention(g *randomGraph, x randomValue) randomValue {
	rank := len(x.shape)
	if rank < 2 || x.shape[rank-2] > 64 {
		return randomValue{}
	}
	keys := g.transpose(g.each("Tanh", x), append(ir.Axes(rank-2), rank-1, rank-2)...)
	scores := g.op("MatMul", nil, resized(x.shape, rank-1, x.shape[rank-2]), g.each("Sigmoid", x), keys)
	scores = g.each("Mul", scores, g.scalar(0.25))
	if g.IntN(2) == 0 {
		scores = g.each("Add", scores, g.partner(scores))
	}
	return g.op("MatMul", nil, x.shape, g.each("Softmax", scores), x)
}

// window returns attributes that pad an image enough for any size, and the shape that comes of them.
func (g *randomGraph) window(x randomValue, channels, kernel int) (settings, []int) {
	stride, shape := pick(g, 1, 1, 2), resized(x.shape, 1, channels)
	for axis := 2; axis < len(shape); axis++ {
		if shape[axis] > 0 {
			shape[axis] = (shape[axis]-1)/stride + 1
		} else if stride > 1 {
			shape[axis] = g.symbol()
		}
	}
	each := func(n, times int) []int64 { return slices.Repeat(int64s(n), times*(len(shape)-2)) }
	return settings{"kernel_shape": each(kernel, 1), "strides": each(stride, 1), "pads": each(kernel/2, 2)}, shape
}

func isImage(x randomValue) bool {
	return (len(x.shape) == 3 || len(x.shape) == 4) && x.shape[1] > 0
}

func randomConv(g *randomGraph, x randomValue) randomValue {
	if !isImage(x) {
		return randomValue{}
	}
	group, kernel := pick(g, 1, 1, x.shape[1]), pick(g, 1, 3, 3)
	channels := group * pick(g, 1, 1, 2)
	if group == 1 {
		channels = pick(g, 1, 3, 8, 20)
	}
	attributes, shape := g.window(x, channels, kernel)
	attributes["group"] = int64(group)
	w := g.weights(slices.Concat([]int{channels, x.shape[1] / group}, slices.Repeat([]int{kernel}, len(shape)-2))...)
	return g.op("Conv", attributes, shape, []randomValue{x, w, g.weights(channels)}[:2+g.IntN(2)]...)
}

func randomPool(g *randomGraph, x randomValue) randomValue {
	if !isImage(x) {
		return randomValue{}
	}
	attributes, shape := g.window(x, x.shape[1], 3)
	return g.op(pick(g, "MaxPool", "AveragePool"), attributes, shape, x)
}

// randomCompress ends a stage, since the host must count what it keeps.
func randomCompress(g *randomGraph, x randomValue) randomValue {
	axis := g.IntN(len(x.shape))
	if x.shape[axis] < -freeSizes {
		return randomValue{}
	}
	keep := g.each("Less", g.input(x.shape[axis]), g.scalar(0.7))
	return g.op("Compress", settings{"axis": int64(axis)}, resized(x.shape, axis, g.symbol()), x, keep)
}
