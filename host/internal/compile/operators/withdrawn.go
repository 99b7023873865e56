package operators

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// ONNX dropped these experimental operators in opset 10. Models that were converted
// from Core ML, Caffe2 and early PyTorch still have them.

func init() {
	define("Affine", formula(withAlphaAndBeta("Affine")), "alpha", "beta")
	define("ScaledTanh", formula(withAlphaAndBeta("ScaledTanh")), "alpha", "beta")
	define("ParametricSoftplus", formula(parametricSoftplus), "alpha", "beta")
	define("Scale", formula(func(n *node, x *ir.Tensor) *ir.Tensor { return x.Times(n.Float("scale", 1)) }), "scale")
	define("ImageScaler", formula(imageScaler), "bias", "scale")
	define("Crop", crop, "border", "scale")
	define("DynamicSlice", slice)
}

func withAlphaAndBeta(activation string) func(*node, *ir.Tensor) *ir.Tensor {
	return func(n *node, x *ir.Tensor) *ir.Tensor {
		parameters := activationParameters{optionalFloat(n, "alpha"), optionalFloat(n, "beta")}
		return parameters.take(activation)(x)
	}
}

func parametricSoftplus(n *node, x *ir.Tensor) *ir.Tensor {
	return softplusOf(x.Times(n.Float("beta", 1))).Times(n.Float("alpha", 1))
}

func imageScaler(n *node, x *ir.Tensor) *ir.Tensor {
	bias := n.Floats(x.DType, n.FloatList("bias", 0)...).Expand(x.Dim(1))
	return x.Times(n.Float("scale", 1)).Add(lyingAlong(bias, x, 1))
}

// crop takes its border as left, top, right and bottom. Its scale is no factor, but the
// height and width to keep, in place of the last two.
func crop(n *node) *ir.Tensor {
	x, border, kept := n.In(0), n.IntList("border"), n.IntList("scale")
	if x.Rank() != 4 || len(border) != 4 || len(kept) != 0 && len(kept) != 2 {
		ir.Fail("the border %v and the scale %v do not fit the image %v", border, kept, x)
	}
	for i := range 2 {
		from, to := dim.Const(border[1-i]), x.Dim(2+i).Sub(dim.Const(border[3-i]))
		if len(kept) > 0 {
			to = from.Plus(kept[i])
		}
		x = x.Range(2+i, from, to)
	}
	return x
}
