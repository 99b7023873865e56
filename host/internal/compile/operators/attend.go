package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// attending is what the attention operators have in common. Each fills it in from
// its own inputs and attributes.
type attending struct {
	// q, k and v are [batch, heads, tokens, depth].
	q, k, v *ir.Tensor
	// scale is 1/√depth if it is 0.
	scale, softcap float64
	// bias and visible broadcast to the scores, [batch, heads, queries, keys]. sink
	// is one more score in each row, for a key with no value. All may be nil.
	bias, visible, sink *ir.Tensor
}

// splitHeads turns [batch, tokens, heads·depth] into [batch, heads, tokens, depth].
func splitHeads(x *ir.Tensor, heads int) *ir.Tensor {
	if x.Rank() != 3 || heads < 1 || !x.Dim(2).Mod(dim.Const(heads)).Is(dim.Zero) {
		ir.Fail("cannot split %v into %d heads", x, heads)
	}
	return x.Reshape(x.Dim(0), x.Dim(1), dim.Const(heads), x.Dim(2).Div(dim.Const(heads))).Transpose(0, 2, 1, 3)
}

func joinHeads(x *ir.Tensor) *ir.Tensor { return mergeFrom(x.Transpose(0, 2, 1, 3), 2) }

// remember puts earlier keys and values, if there are any, before the new ones.
// It returns how many there were.
func (a *attending) remember(keys, values *ir.Tensor) dim.Expr {
	if (keys == nil) != (values == nil) {
		ir.Fail("past keys and past values must be given together")
	}
	if keys == nil {
		return dim.Zero
	}
	a.k, a.v = a.q.Graph.Concat(2, keys, a.k), a.q.Graph.Concat(2, values, a.v)
	return keys.Dim(2)
}

func (a *attending) addBias(bias *ir.Tensor) {
	if a.bias != nil {
		bias = a.bias.Add(bias)
	}
	a.bias = bias
}

func (a *attending) showOnly(visible *ir.Tensor) {
	if a.visible != nil {
		visible = a.visible.Binary(abi.And, visible)
	}
	a.visible = visible
}

func (a *attending) keyPositions() *ir.Tensor { return a.k.Graph.Iota(a.k.Dim(2)) }

// showWindow lets each query see only so many keys to its left and right, or all
// for a negative number. first is the position of the first query in each batch.
func (a *attending) showWindow(first *ir.Tensor, left, right int) {
	queries := a.q.Graph.Iota(a.q.Dim(2)).Unsqueeze(1).Add(perSequence(first))
	if left >= 0 {
		a.showOnly(queries.Plus(-float64(min(left, abi.MaxElements))).Compare(abi.LessEqual, a.keyPositions()))
	}
	if right >= 0 {
		a.showOnly(a.keyPositions().Compare(abi.LessEqual, queries.Plus(float64(min(right, abi.MaxElements)))))
	}
}

// perSequence shapes an integer for each batch to broadcast to the scores.
func perSequence(x *ir.Tensor) *ir.Tensor {
	return x.AsIndices().Reshape(x.Len(), dim.One, dim.One, dim.One)
}

// mask returns all that is added to the scores, or nil.
func (a *attending) mask() *ir.Tensor {
	bias := a.bias
	if a.visible == nil {
		return bias
	}
	if bias == nil {
		bias = a.q.Like(0)
	}
	return a.visible.Select(bias, bias.Like(math.Inf(-1)))
}

func (a *attending) factor() float64 {
	if a.scale != 0 {
		return a.scale
	}
	return 1 / math.Sqrt(float64(max(a.q.Dim(3).Static(), 1)))
}

// result is [batch, heads, queries, depth]. A query that sees no key gives zeros.
func (a *attending) result() *ir.Tensor {
	if a.softcap != 0 || a.sink != nil {
		return multiplyHeads(a.scores()[attentionWeights], working(a.v)).Cast(a.q.DType)
	}
	swap := func(x *ir.Tensor) *ir.Tensor { return x.Transpose(0, 2, 1, 3) }
	mask := a.mask()
	p := abi.Attention{Scale: a.factor(), ZeroNaN: mask != nil}
	return swap(a.q.Graph.Attention(p, swap(a.q), swap(a.k), swap(a.v.Cast(a.q.DType)), mask))
}

// The steps from scores to weights, as ONNX numbers them.
const (
	rawScores = iota
	cappedScores
	maskedScores
	attentionWeights
)

// scores returns the intermediate tensors of attention, which the fused primitive does not give.
func (a *attending) scores() (steps [attentionWeights + 1]*ir.Tensor) {
	x := multiplyHeads(working(a.q), working(a.k).MoveAxis(2, 3)).Times(a.factor())
	steps[rawScores] = x
	if a.softcap != 0 {
		x = x.Div(x.Like(a.softcap)).Unary(abi.Tanh).Times(a.softcap)
	}
	steps[cappedScores] = x
	mask := a.mask()
	if mask != nil {
		mask = mask.Cast(x.DType)
		x = x.Add(mask.Expand(x.Shape...))
	}
	steps[maskedScores] = x
	if a.sink != nil {
		x = x.Graph.Concat(3, x, a.sink.Cast(x.DType).Expand(ir.With(x.Shape, 3, dim.One)...))
	}
	x = x.Softmax(3).Slice(3, dim.Zero, a.k.Dim(2), 1)
	if mask != nil {
		x = hidesAll(mask).Select(x.Like(0), x)
	}
	steps[attentionWeights] = x
	return steps
}

// hidesAll reports which rows of scores, or of a mask, are −∞ throughout.
func hidesAll(x *ir.Tensor) *ir.Tensor { return x.Reduce(abi.Max, -1).Equal(x.Like(math.Inf(-1))) }

// multiplyHeads multiplies each head of x by that of y, whose heads may be fewer
// and are then shared by neighbours.
func multiplyHeads(x, y *ir.Tensor) *ir.Tensor {
	if x.Rank() != 4 || y.Rank() != 4 || !x.Dim(1).Mod(y.Dim(1)).Is(dim.Zero) {
		ir.Fail("the heads of %v cannot share those of %v", x, y)
	}
	rows := x.Dim(1).Div(y.Dim(1)).Mul(x.Dim(2))
	return x.Reshape(x.Dim(0), y.Dim(1), rows, x.Dim(3)).MatMul(y).Reshape(ir.With(x.Shape, 3, y.Dim(3))...)
}
