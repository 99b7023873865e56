package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// keepChannelsLast moves the transpose that follows each convolution or pool past
// the operations that do not care, until it cancels the one before the next.
func keepChannelsLast() func(*ir.Tensor) *ir.Tensor {
	images := map[*ir.Tensor]bool{} // the values that are channels-last
	isImage := func(v *ir.Tensor) bool { return images[v] }
	transposedImage := func(v *ir.Tensor) bool {
		t, ok := v.Op.(ir.Transpose)
		// In three dimensions the same transpose is also that of any stack of matrices.
		return ok && (images[v.Inputs[0]] || v.Rank() > 3) && slices.Equal(t.Perm, toChannelsFirst(v.Rank()))
	}
	return func(v *ir.Tensor) *ir.Tensor {
		if is[abi.Conv](v) || is[abi.IntegerConv](v) || is[abi.Pool](v) || isElementwise(v) && slices.ContainsFunc(v.Inputs, isImage) {
			images[v] = true
			return nil
		}
		if !slices.ContainsFunc(v.Inputs, transposedImage) || is[ir.Transpose](v) {
			return mergeViews(v)
		}
		image := onChannelsLast(v)
		if image == nil {
			return nil
		}
		images[image] = true
		return image.MoveAxis(-1, 1)
	}
}

func isElementwise(v *ir.Tensor) bool {
	p, ok := v.Op.(abi.Primitive)
	return ok && abi.Has(p, abi.InPlace)
}

// toChannelsFirst has, for each channels-first axis, its channels-last place.
func toChannelsFirst(rank int) []int {
	return slices.Insert(ir.Axes(rank-1), 1, rank-1)
}

// onChannelsLast returns v computed in channels-last order, or nil if that is no gain.
func onChannelsLast(v *ir.Tensor) *ir.Tensor {
	if v.Rank() != v.Inputs[0].Rank() || v.Rank() < 3 {
		return nil
	}
	place := toChannelsFirst(v.Rank())
	shape := slices.Concat(v.Shape[:1], v.Shape[2:], v.Shape[1:2])
	inputs := func() (moved []*ir.Tensor) {
		for _, in := range v.Inputs {
			moved = append(moved, in.MoveAxis(1, -1))
		}
		return moved
	}
	if isElementwise(v) {
		return v.Graph.Apply(v.Op.(abi.Primitive), v.DType, shape, inputs()...)
	}
	switch op := v.Op.(type) {
	case abi.Reduce:
		if op.First >= 2 || op.First == op.Last {
			return inputs()[0].Reduce(op.Func, place[op.First:op.Last+1]...)
		}
	case abi.Gather:
		if indices := v.Inputs[1]; indices.Rank() == 1 && op.Axis >= 2 {
			return v.Inputs[0].MoveAxis(1, -1).Gather(place[op.Axis], indices)
		}
	case ir.Concat:
		return v.Graph.Concat(place[op.Axis], inputs()...)
	case ir.Slice:
		return inputs()[0].Slice(place[op.Axis], op.Start, v.Shape[op.Axis], op.Step)
	case ir.Expand:
		return inputs()[0].Expand(shape...)
	}
	return nil
}
