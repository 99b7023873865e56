package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	// ONNX Runtime put this one in the default domain.
	define("SimplifiedLayerNormalization", simplifiedLayerNormalization, "axis", "epsilon", "stash_type")
	define("com.microsoft::SkipLayerNormalization", func(n *node) []*ir.Value {
		return skipLayerNormalization(n, false, n.Optional(3), n.Optional(4))
	}, "epsilon")
	define("com.microsoft::SkipSimplifiedLayerNormalization", func(n *node) []*ir.Value {
		return skipLayerNormalization(n, true, nil, n.Optional(3))
	}, "epsilon")
	define("com.microsoft::EmbedLayerNormalization", embedLayerNormalization, "epsilon", "mask_index_type")
}

func simplifiedLayerNormalization(n *node) []*ir.Value {
	x, p := n.In(0), abi.Normalize{Epsilon: n.Float("epsilon", 1e-5), RMS: true}
	_, inverse := rowStatistics(x, x.Axis(n.Int("axis", -1)), p)
	return []*ir.Value{rmsNormalization(n), inverse}
}

func skipLayerNormalization(n *node, rms bool, shift, bias *ir.Value) []*ir.Value {
	x, p := plusOptional(n.In(0), bias).Add(n.In(1)), abi.Normalize{Epsilon: n.Float("epsilon", 1e-12), RMS: rms}
	mean, inverse := rowStatistics(x, x.Axis(-1), p)
	return []*ir.Value{plusOptional(x.Normalize(-1, p).Mul(n.In(2)), shift), mean, inverse, x}
}

// rowStatistics returns what Normalize subtracts, and what it then multiplies by.
func rowStatistics(x *ir.Value, from int, p abi.Normalize) (mean, inverse *ir.Value) {
	x, axes := working(x), ir.Axes(x.Rank())[from:]
	mean, variance := moments(x, axes)
	if p.RMS {
		mean, variance = x.Like(0).Expand(mean.Shape...), x.Mul(x).Reduce(abi.Mean, axes...)
	}
	return mean, variance.Plus(p.Epsilon).Unary(abi.Sqrt).Unary(abi.Reciprocal)
}

func embedLayerNormalization(n *node) []*ir.Value {
	words := n.In(0)
	x := n.In(2).Gather(0, words)
	if n.Given(8) {
		x = x.Add(n.In(3).Gather(0, n.In(8)))
	} else {
		x = x.Add(n.In(3).Range(0, dim.Zero, words.Dim(1)))
	}
	if n.Given(1) {
		x = x.Add(n.In(4).Gather(0, n.In(1)))
	}
	lengths := n.Scalar(abi.Int32, 0).Expand(words.Dim(0))
	if mask := n.Optional(7); mask != nil {
		lengths = mask.Equal(mask.Like(1)).Cast(abi.Int32).Reduce(abi.Add, 1).Squeeze(1)
	}
	y := x.Normalize(-1, abi.Normalize{Epsilon: n.Float("epsilon", 1e-12)}).Mul(n.In(5)).Add(n.In(6))
	return []*ir.Value{y, lengths, x}
}

// plusOptional returns x + y, or x if y is nil.
func plusOptional(x, y *ir.Value) *ir.Value {
	if y == nil {
		return x
	}
	return x.Add(y)
}
