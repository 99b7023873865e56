package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("RoiAlign", roiAlign, "mode", "coordinate_transformation_mode", "output_height", "output_width", "sampling_ratio", "spatial_scale")
	define("MaxRoiPool", maxRoiPool, "pooled_shape", "spatial_scale")
}

func roiAlign(n *node) *ir.Tensor {
	p := abi.RoiPool{Func: abi.Mean, Samples: n.Int("sampling_ratio", 0)}
	if n.Choice("mode", "avg", "max") == "max" {
		p.Func = abi.Max
	}
	boxes := working(n.In(1)).Times(n.Float("spatial_scale", 1))
	if n.Opset >= 16 && n.Choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel" {
		boxes = boxes.Plus(-0.5)
	} else {
		boxes = atLeastOnePixel(boxes, 0)
	}
	return poolBoxes(n, p, boxes, n.In(2), n.Int("output_height", 1), n.Int("output_width", 1))
}

func maxRoiPool(n *node) *ir.Tensor {
	bins := n.IntList("pooled_shape")
	if len(bins) != 2 {
		ir.Fail("expected a pooled_shape of 2 sizes, got %v", bins)
	}
	parts := splitInto(working(n.In(1)), 1, dim.Consts(1, 4))
	boxes := parts[1].Times(n.Float("spatial_scale", 1))
	boxes = boxes.Unary(abi.Abs).Plus(0.5).Unary(abi.Floor).Mul(boxes.Unary(abi.Sign)) // halves go away from zero
	p := abi.RoiPool{Func: abi.Max, WholePixels: true}
	return poolBoxes(n, p, atLeastOnePixel(boxes, 1), parts[0].Squeeze(1).Cast(abi.Int64), bins[0], bins[1])
}

// atLeastOnePixel moves each box's far corner out by margin, and further if the box
// would be smaller than a pixel.
func atLeastOnePixel(boxes *ir.Tensor, margin float64) *ir.Tensor {
	corners := splitInto(boxes, 1, dim.Consts(2, 2))
	return boxes.Graph.Concat(1, corners[0], corners[1].Plus(margin).Max(corners[0].Plus(1)))
}

func poolBoxes(n *node, p abi.RoiPool, boxes, images *ir.Tensor, rows, columns int) *ir.Tensor {
	x := n.In(0)
	return channelsFirst(working(channelsLast(x)).RoiPool(p, boxes, images, rows, columns).Cast(x.DType))
}
