package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	// ONNX Runtime put this one in the default domain.
	define("SimplifiedLayerNormalization", simplifiedLayerNormalization, "axis", "epsilon", "stash_type")
	define("com.microsoft::SkipLayerNormalization", func(n *node) []*ir.Tensor {
		return skipLayerNormalization(n, false, n.Optional(3), n.Optional(4))
	}, "epsilon")
	define("com.microsoft::SkipSimplifiedLayerNormalization", func(n *node) []*ir.Tensor {
		return skipLayerNormalization(n, true, nil, n.Optional(3))
	}, "epsilon")
	define("com.microsoft::EmbedLayerNormalization", func(n *node) []*ir.Tensor {
		return embedLayerNormalization(n, n.Optional(8), func(i int, rows rowChoice) *ir.Tensor { return rows(n.In(i)) })
	}, "epsilon", "mask_index_type")
	define("com.microsoft::QEmbedLayerNormalization", func(n *node) []*ir.Tensor {
		return embedLayerNormalization(n, nil, func(i int, rows rowChoice) *ir.Tensor {
			table := quantizedInput(n, i, i+6, i+11)
			table.Codes = rows(table.Codes)
			return table.Dequantize()
		})
	}, "epsilon")
}

func simplifiedLayerNormalization(n *node) []*ir.Tensor {
	x, p := n.In(0), abi.Normalize{Epsilon: n.Float("epsilon", 1e-5), RMS: true}
	_, inverse := rowStatistics(x, x.Axis(n.Int("axis", -1)), p)
	return []*ir.Tensor{rmsNormalization(n), inverse}
}

func skipLayerNormalization(n *node, rms bool, shift, bias *ir.Tensor) []*ir.Tensor {
	x, p := plusOptional(n.In(0), bias).Add(n.In(1)), abi.Normalize{Epsilon: n.Float("epsilon", 1e-12), RMS: rms}
	mean, inverse := rowStatistics(x, x.Axis(-1), p)
	return []*ir.Tensor{plusOptional(x.Normalize(-1, p).Mul(n.In(2)), shift), mean, inverse, x}
}

// rowStatistics returns what Normalize subtracts, and what it then multiplies by.
func rowStatistics(x *ir.Tensor, from int, p abi.Normalize) (mean, inverse *ir.Tensor) {
	x, axes := working(x), ir.Axes(x.Rank())[from:]
	mean, variance := moments(x, axes)
	if p.RMS {
		mean, variance = x.Like(0).Expand(mean.Shape...), x.Mul(x).Reduce(abi.Mean, axes...)
	}
	return mean, variance.Plus(p.Epsilon).Unary(abi.Sqrt).Unary(abi.Reciprocal)
}

// rowChoice takes the wanted rows of a table.
type rowChoice func(table *ir.Tensor) *ir.Tensor

// embedLayerNormalization has read give the floats in some rows of an input.
func embedLayerNormalization(n *node, positions *ir.Tensor, read func(input int, rows rowChoice) *ir.Tensor) []*ir.Tensor {
	at := func(indices *ir.Tensor) rowChoice {
		return func(table *ir.Tensor) *ir.Tensor { return table.Gather(0, indices) }
	}
	words, whole := n.In(0), func(table *ir.Tensor) *ir.Tensor { return table }
	places := at(positions)
	if positions == nil {
		places = func(table *ir.Tensor) *ir.Tensor { return table.Range(0, dim.Zero, words.Dim(1)) }
	}
	x := read(2, at(words)).Add(read(3, places))
	if n.Given(1) {
		x = x.Add(read(4, at(n.In(1))))
	}
	lengths := n.Scalar(abi.Int32, 0).Expand(words.Dim(0))
	if mask := n.Optional(7); mask != nil {
		lengths = mask.Equal(mask.Like(1)).Cast(abi.Int32).Reduce(abi.Add, 1).Squeeze(1)
	}
	y := x.Normalize(-1, abi.Normalize{Epsilon: n.Float("epsilon", 1e-12)}).Mul(read(5, whole)).Add(read(6, whole))
	return []*ir.Tensor{y, lengths, x}
}

// plusOptional returns x + y, or x if y is nil.
func plusOptional(x, y *ir.Tensor) *ir.Tensor {
	if y == nil {
		return x
	}
	return x.Add(y)
}
