package operators

import (
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Conv", conv, windowAttributes("group")...)
}

func conv(n *node) *ir.Value {
	y := convolve(n, n.In(0), n.In(1))
	if n.Given(2) {
		y = y.Add(n.In(2).Expand(y.Dim(-1)))
	}
	return channelsFirst(y)
}

// convolve takes a channels-first image and gives a channels-last one.
func convolve(n *node, x, weights *ir.Value) *ir.Value {
	if weights.Rank() != x.Rank() {
		ir.Fail("the weights %v do not fit the image %v", weights, x)
	}
	image := channelsLast(x)
	return image.Conv(weights, windowOf(n, spatial(image), dim.Statics(weights.Shape[2:])), n.Int("group", 1))
}
