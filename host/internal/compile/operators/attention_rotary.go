package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("RotaryEmbedding", rotaryEmbedding, "interleaved", "num_heads", "rotary_embedding_dim")
	// ONNX Runtime accepts a scale and does nothing with it.
	define("com.microsoft::RotaryEmbedding", microsoftRotaryEmbedding,
		"interleaved", "num_heads", "rotary_embedding_dim", "is_packed_batching", "scale")
	define("tenon::Rotary", packedRotary, "interleaved")
}

func rotaryEmbedding(n *node) *ir.Tensor {
	r := rotation{n.In(1), n.In(2), n.Flag("interleaved", false)}
	if n.Given(3) {
		r = r.at(n.In(3))
	}
	return r.applyToInput(n, n.Int("num_heads", 0))
}

func microsoftRotaryEmbedding(n *node) *ir.Tensor {
	x, positions, heads := n.In(0), n.In(1), n.Int("num_heads", 0)
	if positions.Rank() < 2 { // only the first is given
		positions = n.Iota(x.Dim(-2)).Add(positions.AsIndices().Reshape()).Unsqueeze(0)
	}
	r := rotation{n.In(2), n.In(3), n.Flag("interleaved", false)}.at(positions)
	if heads == 0 {
		heads = x.Dim(-1).Div(r.cos.Dim(-1).Times(2)).Static()
	}
	return r.applyToInput(n, heads)
}

// packedRotary turns x [tokens, heads, depth] by cosines and sines [tokens, pairs].
func packedRotary(n *node) *ir.Tensor {
	return n.In(0).Rotate(abi.Rotate{Interleaved: n.Flag("interleaved", false)}, n.In(1), n.In(2))
}

// rotation turns pairs of features by angles that depend on the token.
type rotation struct {
	// cos and sin are [batch, tokens, pairs], or tables [positions, pairs].
	cos, sin *ir.Tensor
	// interleaved pairs neighbours. Otherwise the first half is paired with the second.
	interleaved bool
}

// at looks up positions [batch, tokens] in the tables.
func (r rotation) at(positions *ir.Tensor) rotation {
	return rotation{r.cos.Gather(0, positions), r.sin.Gather(0, positions), r.interleaved}
}

func (r rotation) applyToInput(n *node, heads int) *ir.Tensor {
	x := n.In(0)
	if x.Rank() != 4 {
		x = splitHeads(x, heads)
	}
	width := dim.Const(n.Int("rotary_embedding_dim", 0))
	if width == dim.Zero {
		width = x.Dim(3)
	}
	x = r.apply(x, width)
	if n.In(0).Rank() != 4 {
		return joinHeads(x)
	}
	return x
}

// apply turns the first width features of x [batch, heads, tokens, depth].
func (r rotation) apply(x *ir.Tensor, width dim.Expr) *ir.Tensor {
	two := dim.Const(2)
	count := width.Div(two)
	if r.cos.Rank() != 3 || r.cos.Dim(2).Less(count) || !width.Is(count.Times(2)) {
		ir.Fail("the cosines %v cannot turn %v features of %v", r.cos, width, x)
	}
	x = x.Transpose(0, 2, 1, 3) // as the projections lie in memory
	cos, sin := r.cos.Range(2, dim.Zero, count), r.sin.Range(2, dim.Zero, count)
	return x.RotateByElements(abi.Rotate{Interleaved: r.interleaved}, cos, sin).Transpose(0, 2, 1, 3)
}
