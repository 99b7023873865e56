package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// IntegerMatMul multiplies the codes of a and b, less their zeros, as [Tensor.MatMul]
// would. The zeros must not vary along the axis that is summed. Scales are ignored.
func IntegerMatMul(a, b Quantized, dtype abi.DType) *Tensor {
	x, w := a.Codes, b.Codes
	mustBeIntegers(x, w, a.Zero, b.Zero)
	if x.Rank() == 0 || w.Rank() == 0 || !x.Dim(-1).Is(w.Shape[max(w.Rank()-2, 0)]) {
		Fail("cannot multiply %v by %v", x, w)
	}
	switch {
	case w.Rank() == 1:
		b.Codes = w.Unsqueeze(1)
		return IntegerMatMul(a, b, dtype).Squeeze(-1)
	case x.Rank() == 1:
		a.Codes = x.Unsqueeze(0)
		return IntegerMatMul(a, b, dtype).Squeeze(-2)
	}
	batch := BroadcastShapes(x.Shape[:x.Rank()-2], w.Shape[:w.Rank()-2])
	x = x.Expand(slices.Concat(batch, x.Shape[x.Rank()-2:])...)
	if w.Rank() > 2 {
		w = w.Expand(slices.Concat(batch, w.Shape[w.Rank()-2:])...)
	}
	return x.Graph.Apply(abi.IntegerMatMul{}, dtype, With(x.Shape, x.Rank()-1, w.Dim(-1)), x, w,
		a.Zero.Expand(With(x.Shape, x.Rank()-1, dim.One)...), b.Zero.Expand(With(w.Shape, w.Rank()-2, dim.One)...))
}

// IntegerConv correlates the codes of an image and of weights, less their zeros, as
// [Tensor.Conv] would. The image has one zero, and the weights one or one for each
// filter. Scales are ignored.
func IntegerConv(image, weights Quantized, w Window, groups int, dtype abi.DType) *Tensor {
	x, filters := image.Codes, weights.Codes
	mustBeIntegers(x, filters, image.Zero, weights.Zero)
	if x.Rank() < 3 || filters.Rank() != x.Rank() || groups < 1 || !slices.Equal(dim.Statics(filters.Shape[2:]), w.Kernel) ||
		!filters.Dim(0).Mod(dim.Const(groups)).Is(dim.Zero) || !x.Dim(-1).Is(filters.Dim(1).Times(groups)) {
		Fail("weights %v do not fit the channels-last image %v, the kernel %v and %d groups", filters, x, w.Kernel, groups)
	}
	return x.Graph.Add(Tensor{
		Op:     abi.IntegerConv{Strides: w.Strides, Dilations: w.Dilations, Groups: groups},
		Inputs: []*Tensor{x, filters, image.Zero.Reshape(), weights.Zero.Reshape(weights.Zero.Len()).Expand(filters.Dim(0))},
		Params: w.Pads, DType: dtype,
		Shape: slices.Concat(x.Shape[:1], w.Slide(x.Shape[1:x.Rank()-1]), filters.Shape[:1]),
	})
}

func mustBeIntegers(values ...*Tensor) {
	for _, v := range values {
		if !v.DType.IsInteger() {
			Fail("expected integers, got %v", v)
		}
	}
}

// BlockMatMul multiplies v […, K] by the matrix that w stands for, which has blocks
// along its first axis.
func (v *Tensor) BlockMatMul(w Quantized) *Tensor {
	SameDType(v, w.Scale)
	if v.Rank() == 0 || w.Codes.Rank() != 2 || !v.Dim(-1).Is(w.Codes.Dim(0)) {
		Fail("cannot multiply %v by %v", v, w.Codes)
	}
	if v.Rank() == 1 {
		return v.Unsqueeze(0).BlockMatMul(w).Squeeze(0)
	}
	w = w.Spread()
	return v.Graph.Apply(abi.BlockMatMul{Block: w.Blocks.Block}, v.DType, With(v.Shape, v.Rank()-1, w.Codes.Dim(1)), v, w.Codes, w.Scale, w.Zero)
}
