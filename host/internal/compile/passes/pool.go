package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// fewChannels is too few to fill a vector, along which devices pool.
const fewChannels = 2

// separatePools takes a pool one part at a time, where that suits devices better.
func separatePools(v *ir.Tensor) *ir.Tensor {
	p, ok := v.Op.(abi.Pool)
	if !ok || v.DType != abi.Float32 {
		return nil
	}
	if len(p.Kernel) == 3 {
		return poolByPlanes(v)
	}
	if channels, fixed := v.Dim(-1).Constant(); len(p.Kernel) == 2 && fixed && channels <= fewChannels {
		return poolByLines(v)
	}
	return nil
}

// poolByLines pools down the columns and then along the rows, each time with the other
// axis among the channels. Detectors of keypoints find the peaks of one map so.
func poolByLines(v *ir.Tensor) *ir.Tensor {
	x := v.Inputs[0]
	for axis := range 2 {
		lines := poolAlong(v, axis, axis+1, x.Reshape(x.Dim(0), x.Dim(1), x.Dim(2).Mul(x.Dim(3))))
		x = lines.Reshape(ir.With(x.Shape, 1, v.Dim(1+axis))...).MoveAxis(1, 2)
	}
	return x
}

// poolByPlanes turns a pool over three axes into one over each plane and one across the
// planes. Devices tune pools of one axis and two, and the windows are smaller.
func poolByPlanes(v *ir.Tensor) *ir.Tensor {
	x := v.Inputs[0]
	x = poolAlong(v, 1, 3, x.Reshape(x.Dim(0).Mul(x.Dim(1)), x.Dim(2), x.Dim(3), x.Dim(4)))
	x = poolAlong(v, 0, 1, x.Reshape(v.Dim(0), v.Inputs[0].Dim(1), dim.Product(v.Shape[2:])))
	return x.Reshape(v.Shape...)
}

// poolAlong applies some of a pool's axes to an image that has only those.
func poolAlong(pool *ir.Tensor, from, to int, image *ir.Tensor) *ir.Tensor {
	p := pool.Op.(abi.Pool)
	pads := slices.Concat(pool.Params[from:to], pool.Params[len(p.Kernel):][from:to])
	p.Kernel, p.Strides, p.Dilations = p.Kernel[from:to], p.Strides[from:to], p.Dilations[from:to]
	if slices.Max(p.Kernel) == 1 && slices.Max(p.Strides) == 1 && !slices.ContainsFunc(pads, func(pad dim.Expr) bool { return pad != dim.Zero }) {
		return image
	}
	shape := slices.Concat(image.Shape[:1], pool.Shape[1+from:1+to], []dim.Expr{image.Dim(-1)})
	return pool.Graph.Add(ir.Tensor{Op: p, Inputs: []*ir.Tensor{image}, Params: pads, DType: pool.DType, Shape: shape})
}
