package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file is what host steps share. A step sees *value.Tensor where lowering sees
// *ir.Tensor.

// onHost has the host compute one tensor from another.
func onHost(n *node, x *ir.Tensor, compute func(rt lower.Runtime, x *value.Tensor) *value.Tensor) *ir.Tensor {
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		return []value.Value{compute(rt, hostTensor(args[0]))}
	}, x)[0].(*ir.Tensor)
}

// rowsOnHost is onHost for a step that works on each index of x's first few axes alone,
// and whose result is of a known type.
func rowsOnHost(n *node, x *ir.Tensor, axes int, dtype abi.DType, shape []dim.Expr, compute func(lower.Runtime, *value.Tensor) *value.Tensor) *ir.Tensor {
	if n.Abstract {
		return n.RowWise(axes, dtype, shape, x)
	}
	return onHost(n, x, compute).Reshape(shape...)
}

// elementsOnHost is rowsOnHost for a step that works on each element alone.
func elementsOnHost(n *node, x *ir.Tensor, dtype abi.DType, compute func(lower.Runtime, *value.Tensor) *value.Tensor) *ir.Tensor {
	return rowsOnHost(n, x, x.Rank(), dtype, x.Shape, compute)
}

// hostTensor returns a value that must be a tensor.
func hostTensor(v value.Value) *value.Tensor {
	t, ok := v.(*value.Tensor)
	if !ok || t.List != nil {
		ir.Fail("expected a tensor, got %s", value.Kind(v))
	}
	return t
}

// hostScalar returns the element of a value that must be a tensor of one integer or bool.
func hostScalar(v value.Value) int {
	t := hostTensor(v)
	switch {
	case t.Len() == 1 && t.DType == abi.Bool:
		return int(t.Bytes()[0])
	case t.Len() == 1 && t.DType == abi.Int64:
		return int(abi.Elements[int64](t.Bytes())[0])
	case t.Len() != 1 || !t.DType.IsInteger():
		ir.Fail("expected one integer or bool, got %v", t)
	}
	return ir.ReadInts(t.View())[0]
}

// hostInts returns an Int64 tensor of the given elements.
func hostInts(rt lower.Runtime, elements []int, dims ...int) *value.Tensor {
	t := rt.New(abi.Int64, dims...)
	into := abi.Elements[int64](t.Bytes())
	for i, n := range elements {
		into[i] = int64(n)
	}
	return t
}

// hostStrings returns a String tensor of the given elements.
func hostStrings(rt lower.Runtime, elements []string, dims ...int) *value.Tensor {
	t := rt.New(abi.String, dims...)
	t.SetStrings(elements)
	return t
}

// hostConstant returns a copy of a constant.
func hostConstant(rt lower.Runtime, c *ir.Constant) *value.Tensor {
	t := rt.New(c.DType, c.Dims...)
	copy(t.Bytes(), c.View().Data)
	t.Strings = c.Strings
	return t
}

// hostRow returns one index of t's first axis, without that axis. It takes no hold,
// so it is valid only as long as t.
func hostRow(t *value.Tensor, i int) *value.Tensor {
	held, err := t.Rows(i, i+1)
	ir.Check(err)
	defer held.Release()
	row := *held
	row.Dims = t.Dims[1:]
	return &row
}

// hostCopy copies a run of elements between tensors of one dtype.
func hostCopy(to *value.Tensor, at int, from *value.Tensor, start, count int) {
	bits := value.Stored(to.DType).Bits()
	if bits < 8 {
		ir.Unsupported("cannot join or split %v between stages", to.DType)
	}
	width := bits / 8
	copy(to.Bytes()[at*width:], from.Bytes()[start*width:(start+count)*width])
	if to.DType == abi.String {
		copy(to.Strings[at:], from.Strings[start:start+count])
	}
}

// hostJoin joins one or more tensors along an axis: a new one if stack is set.
func hostJoin(rt lower.Runtime, pieces []value.Value, axis int, stack bool) *value.Tensor {
	first := hostTensor(pieces[0])
	rank := len(first.Dims)
	if stack {
		rank++
	}
	if axis < -rank || axis >= rank {
		ir.Fail("cannot join %v along axis %d", first, axis)
	}
	axis = (axis + rank) % rank
	outer, inner := first.Dims[:axis], first.Dims[len(first.Dims)-(rank-axis-1):]
	total := 0
	for _, piece := range pieces {
		t := hostTensor(piece)
		if t.DType != first.DType || len(t.Dims) != len(first.Dims) ||
			!slices.Equal(t.Dims[:axis], outer) || !slices.Equal(t.Dims[len(t.Dims)-len(inner):], inner) {
			ir.Fail("cannot join %v and %v along axis %d", first, t, axis)
		}
		if stack {
			total++
		} else {
			total += t.Dims[axis]
		}
	}
	joined := rt.New(first.DType, slices.Concat(outer, []int{total}, inner)...)
	rows := abi.Layout{Dims: outer}.Len()
	for row, at := 0, 0; at < joined.Len(); row++ {
		for _, piece := range pieces {
			t := piece.(*value.Tensor)
			width := t.Len() / rows
			hostCopy(joined, at, t, row*width, width)
			at += width
		}
	}
	return joined
}

// hostList returns the tensor that stands for a sequence.
func hostList(rt lower.Runtime, items value.Sequence) *value.Tensor {
	t := rt.New(abi.Uint8, len(items), 0)
	t.Enlist(items)
	return t
}

// hostItems returns the items of a value that must be a sequence.
func hostItems(v value.Value) value.Sequence {
	items, ok := value.Items(v)
	if !ok {
		ir.Fail("expected a sequence, got %s", value.Kind(v))
	}
	return items
}

// inputValues returns a node's inputs of any kind.
func inputValues(n *node) []value.Value {
	var values []value.Value
	for i := range n.NumInputs() {
		values = append(values, n.Value(i))
	}
	return values
}
