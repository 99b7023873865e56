package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// ONNX's images are channels-first and the primitives' are channels-last. These
// operators transpose on the way in and out, and a pass cancels the transposes.

func channelsLast(x *ir.Tensor) *ir.Tensor {
	if x.Rank() < 3 {
		ir.Fail("expected an image [batch, channels, …] of rank 3 or more, got %v", x)
	}
	return x.MoveAxis(1, -1)
}

func channelsFirst(x *ir.Tensor) *ir.Tensor { return x.MoveAxis(-1, 1) }

// windowAttributes returns those that windowOf reads, and more.
func windowAttributes(more ...string) []string {
	return append(more, "auto_pad", "kernel_shape", "pads", "strides", "dilations")
}

func autoPad(n *node) string {
	return n.Choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
}

// kernelOf reads the part of a window that does not depend on the image's size.
func kernelOf(n *node, kernel []int, axes int) ir.Window {
	ones := slices.Repeat([]int{1}, axes)
	w := ir.Window{
		Kernel:    n.IntList("kernel_shape", kernel...),
		Strides:   n.IntList("strides", ones...),
		Dilations: n.IntList("dilations", ones...),
		Pads:      make([]dim.Expr, 2*axes),
	}
	if mode := autoPad(n); mode == "NOTSET" || mode == "" {
		w.Pads, w.Ceil = dim.Consts(n.IntList("pads", make([]int, 2*axes)...)...), n.Flag("ceil_mode", false)
	}
	w.Check(axes)
	return w
}

// windowOf reads how a kernel slides over spatial axes of the given sizes.
func windowOf(n *node, sizes []dim.Expr, kernel []int) ir.Window {
	w := kernelOf(n, kernel, len(sizes))
	if mode := autoPad(n); mode == "SAME_UPPER" || mode == "SAME_LOWER" {
		for axis, size := range sizes {
			total := covered(w, axis, size.CeilDiv(dim.Const(w.Strides[axis]))).Sub(size).Max(dim.Zero)
			w.Pads[axis] = paddingBefore(total, mode)
			w.Pads[len(sizes)+axis] = total.Sub(w.Pads[axis])
		}
	}
	return w
}

// covered is how far so many windows reach along an axis, padding included.
func covered(w ir.Window, axis int, windows dim.Expr) dim.Expr {
	return windows.Plus(-1).Times(w.Strides[axis]).Add(w.Extent(axis))
}

// paddingBefore returns the part of an axis's padding that goes at its start.
func paddingBefore(total dim.Expr, mode string) dim.Expr {
	if mode == "SAME_UPPER" {
		return total.Div(dim.Const(2))
	}
	return total.CeilDiv(dim.Const(2))
}

// tapPlaces returns, for each spatial axis, where along it each tap of each window
// lies. They broadcast to [windows…, kernel…], and may be outside the image.
func tapPlaces(g *ir.Graph, w ir.Window, windows []dim.Expr) []*ir.Tensor {
	axes := len(windows)
	steps := func(count dim.Expr, step, axis int) *ir.Tensor {
		return g.Iota(count).Times(float64(step)).Reshape(ir.With(slices.Repeat([]dim.Expr{dim.One}, 2*axes), axis, count)...)
	}
	places := make([]*ir.Tensor, axes)
	for axis, count := range windows {
		places[axis] = steps(count, w.Strides[axis], axis).Sub(g.Literal(w.Pads[axis])).
			Add(steps(dim.Const(w.Kernel[axis]), w.Dilations[axis], axes+axis))
	}
	return places
}

// spatial returns the sizes of the spatial axes of a channels-last image.
func spatial(image *ir.Tensor) []dim.Expr { return image.Shape[1 : image.Rank()-1] }
