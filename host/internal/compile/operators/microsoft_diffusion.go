package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// ONNX Runtime's optimiser writes these for diffusion models.

func init() {
	shared := []string{"activation", "channels_last", "epsilon", "groups"}
	define("com.microsoft::GroupNorm", func(n *node) *ir.Tensor { return activatedGroupNorm(n, n.In(0)) }, shared...)
	define("com.microsoft::SkipGroupNorm", skipGroupNorm, shared...)
	define("com.microsoft::BiasAdd", func(n *node) *ir.Tensor { return n.In(0).Add(n.In(1)).Add(n.In(2)) })
	define("com.microsoft::BiasSplitGelu", biasSplitGelu)
	define("com.microsoft::NhwcConv", nhwcConv, windowAttributes("group")...)
}

func activatedGroupNorm(n *node, x *ir.Tensor) *ir.Tensor {
	n.Require("activation", "groups")
	channels := channelAxis(n)
	y := working(x).MoveAxis(channels, 1)
	y = scaleChannels(n, normalizeGroups(n, y, channelGroups(y, n.Int("groups", 0))).Reshape(y.Shape...))
	if activation := n.Int("activation", 0); activation == 1 {
		y = y.Mul(y.Unary(abi.Sigmoid))
	} else if activation != 0 {
		ir.Unsupported("activation is %d", activation)
	}
	return y.MoveAxis(1, channels).Cast(x.DType)
}

func channelAxis(n *node) int {
	if n.Flag("channels_last", true) {
		return -1
	}
	return 1
}

func skipGroupNorm(n *node) []*ir.Tensor {
	x, skip := n.In(0).MoveAxis(channelAxis(n), -1), n.In(3)
	if skip.Rank() == 2 { // one row for all the pixels of an image
		skip = skip.Unsqueeze(1).Unsqueeze(1)
	} else {
		skip = skip.MoveAxis(channelAxis(n), -1)
	}
	sum := plusOptional(x.Add(skip.Expand(x.Shape...)), n.Optional(4)).MoveAxis(-1, channelAxis(n))
	return []*ir.Tensor{activatedGroupNorm(n, sum), sum}
}

func biasSplitGelu(n *node) *ir.Tensor {
	x := n.In(0).Add(n.In(1))
	half := x.Dim(-1).Div(dim.Const(2))
	halves := splitInto(x, -1, []dim.Expr{half, half})
	return halves[0].Mul(halves[1].Unary(abi.Gelu))
}

// nhwcConv has the channels last in its weights too.
func nhwcConv(n *node) *ir.Tensor {
	return withBias(n, convolve(n, channelsFirst(n.In(0)), channelsFirst(n.In(1))))
}
