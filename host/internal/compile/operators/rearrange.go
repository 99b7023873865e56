package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("Tile", tile)
	define("Trilu", trilu, "upper")
	define("DepthToSpace", depthToSpace, "blocksize", "mode")
	define("SpaceToDepth", spaceToDepth, "blocksize", "mode")
	define("ReverseSequence", reverseSequence, "batch_axis", "time_axis")
}

func tile(n *node) *ir.Tensor {
	x, repeats := n.In(0), sizes(n, 1)
	if len(repeats) != x.Rank() {
		ir.Fail("expected a count for each axis of %v, got %v", x, repeats)
	}
	// An axis that repeats gets another before it, to be broadcast.
	var once, repeated, merged []dim.Expr
	for axis, size := range x.Shape {
		if repeats[axis] != dim.One {
			once, repeated = append(once, dim.One), append(repeated, repeats[axis])
		}
		once, repeated, merged = append(once, size), append(repeated, size), append(merged, size.Mul(repeats[axis]))
	}
	return x.Reshape(once...).Expand(repeated...).Reshape(merged...)
}

func trilu(n *node) *ir.Tensor {
	x, k := n.In(0), n.Scalar(abi.Int64, 0)
	if n.Given(1) {
		k = soleElement(n, 1).AsIndices()
	}
	if n.Flag("upper", true) {
		return positionsAlong(x, -1).Less(diagonalColumns(x, k)).Select(blankLike(x), x)
	}
	return diagonalColumns(x, k).Less(positionsAlong(x, -1)).Select(blankLike(x), x)
}

// diagonalColumns returns where each row of the matrices of x meets the k-th diagonal.
func diagonalColumns(x, k *ir.Tensor) *ir.Tensor {
	return positionsAlong(x, -2).Add(k.Min(k.Like(abi.MaxElements))) // or the sum could overflow
}

func depthToSpace(n *node) *ir.Tensor {
	x, block := blockedImage(n)
	batch, channels, height, width := x.Shape[0], x.Shape[1].Div(block.Mul(block)), x.Shape[2], x.Shape[3]
	if !channels.Mul(block).Mul(block).Is(x.Shape[1]) {
		ir.Fail("the channels of %v do not make blocks of %v by %v", x, block, block)
	}
	if n.Choice("mode", "DCR", "CRD") == "DCR" {
		x = x.Reshape(batch, block, block, channels, height, width).Transpose(0, 3, 4, 1, 5, 2)
	} else {
		x = x.Reshape(batch, channels, block, block, height, width).Transpose(0, 1, 4, 2, 5, 3)
	}
	return x.Reshape(batch, channels, height.Mul(block), width.Mul(block))
}

func spaceToDepth(n *node) *ir.Tensor {
	x, block := blockedImage(n)
	batch, channels, height, width := x.Shape[0], x.Shape[1], x.Shape[2].Div(block), x.Shape[3].Div(block)
	if !height.Mul(block).Is(x.Shape[2]) || !width.Mul(block).Is(x.Shape[3]) {
		ir.Fail("the height and width of %v do not make blocks of %v by %v", x, block, block)
	}
	x = x.Reshape(batch, channels, height, block, width, block).Transpose(0, 3, 5, 1, 2, 4)
	if n.Choice("mode", "DCR", "CRD") == "CRD" {
		x = x.MoveAxis(3, 1)
	}
	return x.Reshape(batch, channels.Mul(block).Mul(block), height, width)
}

func blockedImage(n *node) (x *ir.Tensor, block dim.Expr) {
	x, block = n.In(0), dim.Const(n.Int("blocksize", 0))
	if x.Rank() != 4 || block.Less(dim.One) {
		ir.Fail("expected an input of rank 4 and a positive blocksize, got %v and %v", x, block)
	}
	return x, block
}

func reverseSequence(n *node) *ir.Tensor {
	x, lengths, batch, time := n.In(0), n.In(1).AsIndices(), n.Int("batch_axis", 1), n.Int("time_axis", 0)
	if min(batch, time) != 0 || max(batch, time) != 1 {
		ir.Fail("expected batch_axis and time_axis to be 0 and 1 in either order, got %d and %d", batch, time)
	}
	if lengths.Rank() != 1 || !lengths.Len().Is(x.Dim(batch)) {
		ir.Fail("expected a length for each of the %v sequences of %v, got %v", x.Dim(batch), x, lengths)
	}
	mustLieBelow(n, "a length", lengths, x.Dim(time).Plus(1))
	lengths, step := lengths.Reshape(positionsAlong(x, batch).Shape...), positionsAlong(x, time)
	source := step.Less(lengths).Select(lengths.Plus(-1).Sub(step), step)
	return x.GatherElements(time, source.Expand(x.Shape...))
}

// mustLieBelow has the host check that Int64 elements are from 0 up to a limit. It is
// for those where a negative one is a mistake, which a gather would count from the end.
func mustLieBelow(n *node, what string, v *ir.Tensor, limit dim.Expr) {
	if n.Abstract { // it changes no result
		return
	}
	n.Host(func(_ lower.Runtime, args []value.Value) []value.Value {
		limit := intsOfArgument(args[1])[0]
		for _, element := range intsOfArgument(args[0]) {
			if element < 0 || element >= limit {
				ir.Fail("expected %s from 0 to %d, got %d", what, limit-1, element)
			}
		}
		return nil
	}, v, n.Literal(limit))
}

func intsOfArgument(arg value.Value) []int { return ir.ReadInts(hostTensor(arg).View()) }
