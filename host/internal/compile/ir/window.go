package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Window is how a kernel slides over the spatial axes of an image.
type Window struct {
	Kernel, Strides, Dilations []int
	// Pads is the padding before each axis, then that after each.
	Pads []dim.Expr
	// Ceil keeps a last window that reaches past the padding, unless it starts
	// beyond the image.
	Ceil bool
}

// Extent is how far the dilated kernel reaches along an axis.
func (w Window) Extent(axis int) dim.Expr {
	return dim.Const(w.Kernel[axis] - 1).Times(w.Dilations[axis]).Plus(1)
}

// Check fails unless the window makes sense for the given number of spatial axes.
func (w Window) Check(axes int) {
	for _, list := range [][]int{w.Kernel, w.Strides, w.Dilations} {
		if axes < 1 || len(list) != axes || slices.Min(list) < 1 {
			Fail("expected %d positive numbers each for the kernel %v, strides %v and dilations %v", axes, w.Kernel, w.Strides, w.Dilations)
		}
	}
	if len(w.Pads) != 2*axes || slices.ContainsFunc(w.Pads, func(pad dim.Expr) bool { return pad.Less(dim.Zero) }) {
		Fail("expected %d pads, none negative, got %v", 2*axes, w.Pads)
	}
}

// Slide returns the number of windows along each axis of the given sizes.
func (w Window) Slide(sizes []dim.Expr) []dim.Expr {
	w.Check(len(sizes))
	counts := make([]dim.Expr, len(sizes))
	for axis, size := range sizes {
		before, stride := size.Add(w.Pads[axis]), dim.Const(w.Strides[axis])
		room := before.Add(w.Pads[len(sizes)+axis]).Sub(w.Extent(axis))
		counts[axis] = room.Div(stride).Plus(1)
		if w.Ceil {
			counts[axis] = room.CeilDiv(stride).Plus(1).Min(before.CeilDiv(stride))
		}
		if counts[axis].Less(dim.One) && !size.Is(dim.Zero) || counts[axis].Less(dim.Zero) {
			Fail("an image of size %v with pads %v is smaller than the kernel %v", sizes, w.Pads, w.Kernel)
		}
	}
	return counts
}

// slide applies a window primitive to a channels-last image.
func (v *Tensor) slide(p abi.Primitive, w Window, channels dim.Expr, more ...*Tensor) *Tensor {
	shape := slices.Concat(v.Shape[:1], w.Slide(v.Shape[1:v.Rank()-1]), []dim.Expr{channels})
	return v.Graph.Add(Tensor{Op: p, Inputs: append([]*Tensor{v}, more...), Params: w.Pads, DType: v.DType, Shape: shape})
}

// Conv correlates the image v [N, spatial…, C] with weights [M, C/groups, kernel…].
func (v *Tensor) Conv(weights *Tensor, w Window, groups int) *Tensor {
	SameDType(v, weights)
	if v.Rank() < 3 || weights.Rank() != v.Rank() || groups < 1 ||
		!slices.EqualFunc(weights.Shape[2:], dim.Consts(w.Kernel...), dim.Expr.Is) ||
		!weights.Dim(0).Mod(dim.Const(groups)).Is(dim.Zero) {
		Fail("weights %v do not fit an image of rank %d, the kernel %v and %d groups", weights, v.Rank(), w.Kernel, groups)
	}
	if channels := weights.Dim(1).Times(groups); !v.Dim(-1).Is(channels) {
		Fail("expected an image of %v channels, got %v", channels, v.Dim(-1))
	}
	return v.slide(abi.Conv{Strides: w.Strides, Dilations: w.Dilations, Groups: groups}, w, weights.Dim(0), weights)
}

// Pool folds each window of the image v [N, spatial…, C] with Max or Mean.
func (v *Tensor) Pool(f abi.Func, w Window, countPadding bool) *Tensor {
	v.mustBeNumeric()
	if v.Rank() < 3 {
		Fail("expected an image of rank 3 or more, got %v", v)
	}
	return v.slide(abi.Pool{Func: f, Kernel: w.Kernel, Strides: w.Strides, Dilations: w.Dilations, CountPadding: countPadding}, w, v.Dim(-1))
}
