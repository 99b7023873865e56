package operators

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Conv", conv, windowAttributes("group")...)
}

func conv(n *node) *ir.Tensor {
	return channelsFirst(withBias(n, convolve(n, n.In(0), n.In(1))))
}

// withBias adds the third input, if there is one, to a channels-last image.
func withBias(n *node, y *ir.Tensor) *ir.Tensor {
	if !n.Given(2) {
		return y
	}
	return y.Add(n.In(2).Expand(y.Dim(-1)))
}

// convolve takes a channels-first image and gives a channels-last one.
func convolve(n *node, x, weights *ir.Tensor) *ir.Tensor {
	if weights.Rank() != x.Rank() {
		ir.Fail("the weights %v do not fit the image %v", weights, x)
	}
	image := channelsLast(x)
	return image.Conv(weights, windowOf(n, spatial(image), dim.Statics(weights.Shape[2:])), n.Int("group", 1))
}
