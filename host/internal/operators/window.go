package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

// ONNX's images are channels-first and the primitives' are channels-last. These
// operators transpose on the way in and out, and a pass cancels the transposes.

func channelsLast(x *ir.Value) *ir.Value {
	if x.Rank() < 3 {
		ir.Fail("expected an image [batch, channels, …] of rank 3 or more, got %v", x)
	}
	return x.MoveAxis(1, -1)
}

func channelsFirst(x *ir.Value) *ir.Value { return x.MoveAxis(-1, 1) }

// windowAttributes returns those that windowOf reads, and more.
func windowAttributes(more ...string) []string {
	return append(more, "auto_pad", "kernel_shape", "pads", "strides", "dilations")
}

// windowOf reads how a kernel slides over spatial axes of the given sizes.
func windowOf(n *node, sizes []dim.Expr, kernel []int) ir.Window {
	axes := len(sizes)
	ones := slices.Repeat([]int{1}, axes)
	w := ir.Window{
		Kernel:    n.IntList("kernel_shape", kernel...),
		Strides:   n.IntList("strides", ones...),
		Dilations: n.IntList("dilations", ones...),
		Pads:      make([]dim.Expr, 2*axes),
	}
	w.Check(axes)
	switch mode := n.Choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"); mode {
	case "NOTSET", "":
		w.Pads, w.Ceil = dim.Consts(n.IntList("pads", make([]int, 2*axes)...)...), n.Flag("ceil_mode", false)
	case "SAME_UPPER", "SAME_LOWER":
		for axis, size := range sizes {
			stride := dim.Const(w.Strides[axis])
			total := size.CeilDiv(stride).Plus(-1).Mul(stride).Add(w.Extent(axis)).Sub(size).Max(dim.Zero)
			before := total.Div(dim.Const(2))
			if mode == "SAME_LOWER" {
				before = total.Sub(before)
			}
			w.Pads[axis], w.Pads[axes+axis] = before, total.Sub(before)
		}
	}
	return w
}

// spatial returns the sizes of the spatial axes of a channels-last image.
func spatial(image *ir.Value) []dim.Expr { return image.Shape[1 : image.Rank()-1] }
