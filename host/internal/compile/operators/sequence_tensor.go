package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

const (
	// maxUnrolled bounds the parts of a tensor that lowering follows one by one.
	maxUnrolled = 256
	// maxParts bounds them altogether: an empty tensor can have an axis of any size.
	maxParts = 1 << 22
)

func concatFromSequence(n *node) *ir.Tensor {
	n.Require("axis")
	axis, stack := n.Int("axis", 0), n.Flag("new_axis", false)
	items, list := n.Sequence(0)
	if list == nil && len(items) == 0 || list != nil && list.Dim(0).Is(dim.Zero) {
		ir.Fail("the sequence is empty")
	}
	if list != nil {
		return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
			return []value.Value{hostJoin(rt, hostItems(args[0]), axis, stack)}
		}, list)[0].(*ir.Tensor)
	}
	pieces := value.Leaves[*ir.Tensor](nil, items...)
	for i, piece := range pieces {
		if stack && (axis < -piece.Rank()-1 || axis > piece.Rank()) {
			ir.Fail("cannot stack %v along axis %d", piece, axis)
		} else if stack {
			pieces[i] = piece.Unsqueeze(axis)
		}
	}
	return n.Concat(axis, pieces...)
}

func splitToSequence(n *node) []value.Value {
	x := n.In(0)
	axis, drop := x.Axis(n.Int("axis", 0)), !n.Given(1) && !n.Flag("keepdims", true)
	lengths, ok := unrolledLengths(n, x.Dim(axis))
	if !ok {
		return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
			x := hostTensor(args[0])
			return []value.Value{hostList(rt, hostSplit(rt, x, axis, hostLengths(args[1], x.Dims[axis]), drop))}
		}, x, n.Value(1))
	}
	parts := splitInto(x, axis, lengths)
	for i := 0; drop && i < len(parts); i++ {
		parts[i] = parts[i].Squeeze(axis)
	}
	return []value.Value{value.Sequence(asValues(parts...))}
}

// unrolledLengths returns the lengths of the parts, if there are few and always as many.
func unrolledLengths(n *node, size dim.Expr) (lengths []dim.Expr, ok bool) {
	part := dim.One
	if n.Given(1) {
		if _, fixed := n.In(1).Len().Constant(); !fixed {
			return nil, false
		}
		if lengths, ok = n.In(1).Elements(); !ok || n.In(1).Rank() > 0 {
			return lengths, ok && len(lengths) <= maxUnrolled
		}
		if part, lengths = lengths[0], nil; part.Less(dim.One) {
			return nil, false
		}
	}
	count, fixed := size.CeilDiv(part).Constant()
	if !fixed || count > maxUnrolled {
		return nil, false
	}
	for i := range count {
		lengths = append(lengths, part.Min(size.Sub(part.Times(i))))
	}
	return lengths, true
}

func hostLengths(split value.Value, size int) (lengths []int) {
	part := 1
	if split != nil && len(hostTensor(split).Dims) > 0 {
		return ir.ReadInts(hostTensor(split).View())
	} else if split != nil {
		part = hostScalar(split)
	}
	if part < 1 || size/part > maxParts {
		ir.Fail("cannot split an axis of %d into parts of length %d", size, part)
	}
	for ; size > 0; size -= part {
		lengths = append(lengths, min(part, size))
	}
	return lengths
}

func hostSplit(rt lower.Runtime, x *value.Tensor, axis int, lengths []int, drop bool) (parts value.Sequence) {
	size, start := x.Dims[axis], 0
	outer, inner := abi.Layout{Dims: x.Dims[:axis]}.Len(), abi.Layout{Dims: x.Dims[axis+1:]}.Len()
	for _, length := range lengths {
		rt.Poll()
		if length < 0 || length > size-start {
			break
		}
		kept := []int{length}
		if drop {
			kept = nil
		}
		part := rt.New(x.DType, slices.Concat(x.Dims[:axis], kept, x.Dims[axis+1:])...)
		for row := 0; row < outer && part.Len() > 0; row++ {
			hostCopy(part, row*length*inner, x, (row*size+start)*inner, length*inner)
		}
		parts, start = append(parts, part), start+length
	}
	if start != size || len(parts) != len(lengths) {
		ir.Fail("the lengths %v do not add up to axis %d of %v", lengths, axis, x)
	}
	return parts
}
