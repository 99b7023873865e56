package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// slide is how a window moves along one axis.
type slide struct {
	in, out, kernel, stride, dilation, before, after int
}

// at is where a tap of a window lies. It may be outside the image.
func (s *slide) at(window, tap int) int { return window*s.stride + tap*s.dilation - s.before }

// reach is the places that some neighbouring windows span.
func (s *slide) reach(windows int) int { return (windows-1)*s.stride + (s.kernel-1)*s.dilation + 1 }

// inside reports whether a place is in the image.
func (s *slide) inside(at int) bool { return uint(at) < uint(s.in) }

// isIdentity reports whether each window is just the pixel in its own place.
func (s *slide) isIdentity() bool {
	return s.kernel == 1 && s.stride == 1 && s.before == 0 && s.out == s.in
}

// tapsBefore counts a window's taps that lie before a place.
func (s *slide) tapsBefore(window, place int) int {
	return min(ceilDiv(max(place-s.at(window, 0), 0), s.dilation), s.kernel)
}

// geometry is a window on dense images. The axes that it lacks have a size of 1.
type geometry struct {
	image            unsafe.Pointer
	images, channels int
	z, y, x          slide
}

// bind reports whether the call is one that the tuned kernels take.
func (g *geometry) bind(call *abi.Call, kernel, strides, dilations []int) bool {
	in, out, axes := &call.Inputs[0], &call.Outputs[0], len(kernel)
	if len(in.Dims) != axes+2 || len(out.Dims) != axes+2 || in.Dims[0] != out.Dims[0] ||
		in.Len() == 0 || elements(kernel) == 0 || !in.IsDense() || !out.IsDense() {
		return false
	}
	g.image, g.images, g.channels = origin(in), in.Dims[0], in.Dims[axes+1]
	g.x = slide{in: 1, out: 1, kernel: 1, stride: 1, dilation: 1}
	g.y = g.x
	for k := range axes {
		g.z, g.y = g.y, g.x
		g.x = slide{in.Dims[1+k], out.Dims[1+k], kernel[k], strides[k], dilations[k], call.Params[k], call.Params[axes+k]}
	}
	return true
}

func (g *geometry) windows() int { return g.images * g.z.out * g.y.out * g.x.out }

// pixel points to the channels of a pixel. An image of two axes is one plane.
func (g *geometry) pixel(plane, y, x int) unsafe.Pointer {
	return unsafe.Add(g.image, ((plane*g.y.in+y)*g.x.in+x)*g.channels*simd.Float)
}

// isFlat reports whether a window with these strides has one axis or two.
func isFlat(strides []int) bool { return len(strides) == 1 || len(strides) == 2 }
