package passes

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// The primitives over packed rows, in those that every release has. No shape may depend on
// a row's length, so each token is set against all the others, and a mask picks its own row.

// plainPackedAttention is one masked Attention over all the tokens.
func plainPackedAttention(v *ir.Tensor, p abi.PackedAttention) *ir.Tensor {
	rows, tokens := rowOfEachToken(v.Inputs[3], v.Dim(0)), v.Graph.Iota(v.Dim(0))
	return attendByDistance(v, p, v.Inputs[1], v.Inputs[2], rows.Equal(rows.Unsqueeze(1)), tokens.Sub(tokens.Unsqueeze(1)))
}

// attendByDistance computes v, whose first input is the queries and whose last is any bias.
// visible and distance are [queries, keys], and visible marks the keys of each query's row.
func attendByDistance(v *ir.Tensor, p abi.PackedAttention, keys, values, visible, distance *ir.Tensor) *ir.Tensor {
	g, q := v.Graph, v.Inputs[0]
	if p.Causal {
		visible = visible.Binary(abi.And, distance.Compare(abi.LessEqual, g.Ints(0)))
	}
	if p.Window > 0 {
		visible = visible.Binary(abi.And, distance.Unary(abi.Abs).Compare(abi.LessEqual, g.Ints(p.Window)))
	}
	zero := v.Like(0)
	bias := zero
	if p.Biased {
		byDistance := v.Inputs[len(v.Inputs)-1]
		last := g.Literal(byDistance.Dim(1).Plus(-1))
		bias = byDistance.Gather(1, distance.Add(last.Div(g.Ints(2))).Max(g.Ints(0)).Min(last))
	}
	mask := visible.Select(bias, v.Like(math.Inf(-1)))

	// A mask hides neither NaN nor a score that overflows. So a token that could cause either
	// becomes zeros, and NaN is added afterwards for the queries that see it.
	taint := keys.Mul(keys).Reduce(abi.Add, 1, 2).Times(0).Add(values.Times(0).Reduce(abi.Add, 1, 2))
	clean := func(x *ir.Tensor) *ir.Tensor { return taint.Equal(zero).Select(x, zero).Unsqueeze(0) }
	y := g.Attention(abi.Attention{Scale: p.Scale}, q.Unsqueeze(0), clean(keys), clean(values), mask).Squeeze(0)
	return y.Add(visible.Select(taint.Reshape(keys.Dim(0)), zero).Reduce(abi.Add, 1).Unsqueeze(2))
}

func plainReduceRows(v *ir.Tensor, p abi.ReduceRows) *ir.Tensor {
	g, x, zero := v.Graph, v.Inputs[0], v.Like(0)
	rows := rowOfEachToken(v.Inputs[1], x.Dim(0))
	members := rows.Equal(g.Iota(v.Dim(0)).Unsqueeze(1)).Cast(v.DType)
	lengths := members.Reduce(abi.Add, 1)
	if p.Func == abi.Max {
		greatest := v.Like(math.Inf(-1)).Expand(v.Shape...).Scatter(abi.Max, 0, rows.Unsqueeze(1).Expand(x.Shape...), x)
		return lengths.Equal(zero).Select(zero, greatest)
	}
	// Zero times infinity would spoil the other rows, so infinities are counted apart. NaN
	// counts as one of each sign.
	above, below := v.Like(math.Inf(1)), v.Like(math.Inf(-1))
	infinite := func(infinity, shortOfIt *ir.Tensor) *ir.Tensor {
		return members.MatMul(shortOfIt.Select(zero, v.Like(1))).Equal(zero).Select(zero, infinity)
	}
	sums := members.MatMul(x.Unary(abi.Abs).Less(above).Select(x, zero))
	sums = sums.Add(infinite(above, x.Less(above))).Add(infinite(below, below.Less(x)))
	if p.Func == abi.Mean {
		return sums.Div(lengths.Max(v.Like(1)))
	}
	return sums
}

// rowOfEachToken fails the run if the offsets do not cover the tokens in order.
func rowOfEachToken(offsets *ir.Tensor, tokens dim.Expr) *ir.Tensor {
	g, rows := offsets.Graph, offsets.Dim(0).Plus(-1)
	falls := offsets.Slice(0, dim.One, rows, 1).Less(offsets.Slice(0, dim.Zero, rows, 1)).Cast(abi.Int64).Reduce(abi.Add, 0)
	first, last := offsets.Slice(0, dim.Zero, dim.One, 1), offsets.Slice(0, rows, dim.One, 1)
	covers := first.Equal(g.Ints(0)).Binary(abi.And, last.Equal(g.Literal(tokens)))
	ends := failUnlessZero(offsets, covers.Select(falls, g.Ints(1))).Slice(0, dim.One, rows, 1)
	return ends.Compare(abi.LessEqual, g.Iota(tokens).Unsqueeze(1)).Cast(abi.Int64).Reduce(abi.Add, 1).Reshape(tokens)
}

// failUnlessZero returns x, and fails the run if the one element of faults is positive.
// Gather is the check: it refuses any index but 0 here.
func failUnlessZero(x, faults *ir.Tensor) *ir.Tensor {
	return x.Unsqueeze(0).Gather(0, faults).Squeeze(0)
}
