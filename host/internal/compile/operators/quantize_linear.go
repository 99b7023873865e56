package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// The operators that ONNX Runtime's quantiser puts between products. Each is a float
// operator whose inputs and output have a scale and a zero point.

func init() {
	for name, f := range map[string]abi.Func{"QLinearAdd": abi.Add, "QLinearMul": abi.Mul} {
		define("com.microsoft::"+name, func(n *node) *ir.Tensor {
			return requantized(n, dequantizedInput(n, 0).Binary(f, dequantizedInput(n, 3)), 6)
		})
	}
	define("com.microsoft::QLinearSigmoid", onCodes(func(_ *node, x *ir.Tensor) *ir.Tensor { return x.Unary(abi.Sigmoid) }))
	define("com.microsoft::QLinearLeakyRelu", onCodes(func(n *node, x *ir.Tensor) *ir.Tensor {
		return sloped(x, x.Like(n.Float("alpha", 0.01)))
	}), "alpha")
	define("com.microsoft::QLinearSoftmax", onCodes(qLinearSoftmax), "axis", "opset")
	define("com.microsoft::QLinearAveragePool", onImage(func(n *node, image *ir.Tensor) *ir.Tensor {
		return image.Pool(abi.Mean, windowOf(n, spatial(image), nil), n.Flag("count_include_pad", false))
	}), windowAttributes("ceil_mode", "count_include_pad", "channels_last")...)
	define("com.microsoft::QLinearGlobalAveragePool", onImage(func(_ *node, image *ir.Tensor) *ir.Tensor {
		return image.Reduce(abi.Mean, ir.Axes(image.Rank() - 1)[1:]...)
	}), "channels_last")
	define("com.microsoft::QLinearConcat", qLinearConcat, "axis")
	define("com.microsoft::QLinearWhere", func(n *node) *ir.Tensor {
		return n.In(0).Select(dequantizedInput(n, 1), dequantizedInput(n, 4)).Quantize(n.In(7).Reshape(), n.In(8).Reshape())
	})
}

// dequantizedInput reads the codes, the one scale and the one zero point that are a
// node's inputs from the given one on.
func dequantizedInput(n *node, first int) *ir.Tensor {
	q := quantizedInput(n, first, first+1, first+2)
	q.Scale, q.Zero = q.Scale.Reshape(), q.Zero.Reshape()
	return q.Dequantize()
}

// requantized gives y the scale and the zero point that are a node's inputs from the
// given one on. Without a zero point the codes are those of the first input.
func requantized(n *node, y *ir.Tensor, first int) *ir.Tensor {
	return y.Quantize(n.In(first).Reshape(), zeroPoint(n, first+1, n.In(0).DType).Reshape())
}

func onCodes(f func(n *node, x *ir.Tensor) *ir.Tensor) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor { return requantized(n, f(n, dequantizedInput(n, 0)), 3) }
}

// onImage is [onCodes] for a function of a channels-last image.
func onImage(f func(n *node, image *ir.Tensor) *ir.Tensor) func(*node) *ir.Tensor {
	return onCodes(func(n *node, x *ir.Tensor) *ir.Tensor {
		if n.Flag("channels_last", false) && x.Rank() >= 3 {
			return f(n, x)
		}
		return channelsFirst(f(n, channelsLast(x)))
	})
}

func qLinearSoftmax(n *node, x *ir.Tensor) *ir.Tensor {
	n.Require("opset")
	axis := x.Axis(n.Int("axis", -1))
	if n.Int("opset", 0) >= 13 {
		return x.Softmax(axis)
	}
	return mergeFrom(x, axis).Softmax(axis).Reshape(x.Shape...)
}

func qLinearConcat(n *node) *ir.Tensor {
	n.Require("axis")
	if n.NumInputs() < 5 || n.NumInputs()%3 != 2 {
		ir.Fail("expected a scale and a zero point, then three inputs for each tensor, got %d inputs", n.NumInputs())
	}
	var pieces []*ir.Tensor
	for i := 2; i < n.NumInputs(); i += 3 {
		pieces = append(pieces, dequantizedInput(n, i).Quantize(n.In(0).Reshape(), n.In(1).Reshape()))
	}
	return n.Concat(n.Int("axis", 0), pieces...)
}
