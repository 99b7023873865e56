package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/lists"
)

func init() { define("Einsum", einsum, "equation") }

// labelled is a tensor with a label for each axis. A label is a letter or, for an
// axis of an ellipsis, its place counted back from −1.
type labelled struct {
	*ir.Tensor
	labels []rune
}

// einsum multiplies its inputs from the left, and sums each label out as soon as
// nothing later has it.
func einsum(n *node) *ir.Tensor {
	n.Require("equation")
	operands, result := parseEquation(n.Text("equation", ""), n.Inputs())
	y := operands[0].diagonal()
	for i, operand := range operands[1:] {
		needed := slices.Clone(result)
		for _, later := range operands[i+2:] {
			needed = append(needed, later.labels...)
		}
		y = y.contract(operand.diagonal(), needed)
	}
	return y.sumAllBut(result).arrange(result)
}

func (x labelled) has(label rune) bool { return slices.Contains(x.labels, label) }

func (x labelled) sizes(labels []rune) (shape []dim.Expr) {
	for _, label := range labels {
		shape = append(shape, x.Shape[slices.Index(x.labels, label)])
	}
	return shape
}

// arrange puts the axes in the order of the labels.
func (x labelled) arrange(labels ...[]rune) *ir.Tensor {
	perm := lists.Map(slices.Concat(labels...), func(label rune) int { return slices.Index(x.labels, label) })
	return x.Transpose(perm...)
}

// diagonal makes one axis of those that share a label.
func (x labelled) diagonal() labelled {
	for second, label := range x.labels {
		first := slices.Index(x.labels, label)
		if first == second {
			continue
		}
		size := x.Shape[first]
		if !size.Is(x.Shape[second]) {
			ir.Fail("the label %c stands for axes of two sizes in %v", label, x.Tensor)
		}
		square := mergeFrom(x.MoveAxis(second, -1).MoveAxis(first, -1), x.Rank()-2)
		picked := square.Gather(-1, x.Graph.Iota(size).Mul(sizeAsScalar(x.Graph, size.Plus(1))))
		return labelled{picked, slices.Concat(x.labels[:first], x.labels[first+1:second], x.labels[second+1:], []rune{label})}.diagonal()
	}
	return x
}

func (x labelled) sumAllBut(needed []rune) labelled {
	var axes []int
	var kept []rune
	for axis, label := range x.labels {
		if slices.Contains(needed, label) {
			kept = append(kept, label)
		} else {
			axes = append(axes, axis)
		}
	}
	return labelled{x.Reduce(abi.Add, axes...).Squeeze(axes...), kept}
}

// contract multiplies two tensors as matrices, and keeps the needed labels.
func (x labelled) contract(y labelled, needed []rune) labelled {
	x, y = x.sumAllBut(slices.Concat(needed, y.labels)), y.sumAllBut(slices.Concat(needed, x.labels))
	var batch, rows, inner []rune
	for _, label := range x.labels {
		switch {
		case !y.has(label):
			rows = append(rows, label)
		case slices.Contains(needed, label):
			batch = append(batch, label)
		default:
			inner = append(inner, label)
		}
	}
	columns := slices.DeleteFunc(slices.Clone(y.labels), x.has)
	depth := ir.BroadcastShapes(x.sizes(inner), y.sizes(inner))
	matrices := func(v *ir.Tensor, height, width []dim.Expr) *ir.Tensor {
		stack := v.Shape[:len(batch)]
		return v.Expand(slices.Concat(stack, height, width)...).Reshape(append(slices.Clone(stack), dim.Product(height), dim.Product(width))...)
	}
	multiply := (*ir.Tensor).MatMul
	if len(inner) == 0 {
		multiply = (*ir.Tensor).Mul
	}
	z := multiply(matrices(x.arrange(batch, rows, inner), x.sizes(rows), depth), matrices(y.arrange(batch, inner, columns), depth, y.sizes(columns)))
	return labelled{z.Reshape(slices.Concat(z.Shape[:len(batch)], x.sizes(rows), y.sizes(columns))...), slices.Concat(batch, rows, columns)}
}
