package passes_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

const channels = 3

// conv is a padded 3×3 convolution of a channels-first image, as ONNX has it.
func (b *builder) conv(x *ir.Tensor) *ir.Tensor {
	window := ir.Window{Kernel: []int{3, 3}, Strides: []int{1, 1}, Dilations: []int{1, 1}, Pads: dim.Consts(1, 1, 1, 1)}
	return x.MoveAxis(1, -1).Conv(b.weights(channels, x.Dim(1).Static(), 3, 3), window, 1).MoveAxis(-1, 1)
}

// between is two convolutions with something between them, on an image that is channels-last.
func between(steps string, f func(b *builder, x *ir.Tensor) *ir.Tensor) pattern {
	return pattern{steps, func(b *builder) *ir.Tensor {
		return b.conv(f(b, b.conv(b.input(batch, length, 4, channels).MoveAxis(-1, 1)))).MoveAxis(1, -1)
	}}
}

func TestImagesStayChannelsLast(t *testing.T) {
	checkPatterns(t, map[string]pattern{
		"bias and activation": between("Conv+add+relu Conv", func(b *builder, x *ir.Tensor) *ir.Tensor {
			return x.Add(b.weights(channels, 1, 1)).Unary(abi.Relu)
		}),
		"squeeze and excite": between("Conv Reduce sigmoid mul Conv", func(_ *builder, x *ir.Tensor) *ir.Tensor {
			return x.Mul(x.Reduce(abi.Mean, 2, 3).Unary(abi.Sigmoid))
		}),
		"joined channels": between("Conv neg Concat Conv", func(b *builder, x *ir.Tensor) *ir.Tensor {
			return b.Concat(1, x, x.Unary(abi.Neg))
		}),
		"gathered columns": between("Conv Gather Conv", func(b *builder, x *ir.Tensor) *ir.Tensor {
			return x.Gather(3, b.Ints(1, 0, 1, 2, 3, 2))
		}),
		"a linear layer on each pixel": between("Conv MatMul+mul+add Conv", func(b *builder, x *ir.Tensor) *ir.Tensor {
			return x.MoveAxis(1, -1).MatMul(b.weights(channels, channels).Times(0.1)).MoveAxis(-1, 1).Mul(b.weights(channels, 1, 1)).Add(x)
		}),
		"a sum over channels and rows": between("Conv Copy Reduce Conv", func(_ *builder, x *ir.Tensor) *ir.Tensor {
			return x.Reduce(abi.Add, 1, 2)
		}),
	})
}
