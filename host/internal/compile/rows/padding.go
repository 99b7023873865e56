package rows

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Padding is harmless where a model masks it. This file follows the zeros of the mask to
// the sums that they drop terms from, and to the softmaxes that they take weights from.

// fill is the value that a tensor has wherever it is padded along some axis.
type fill struct {
	value float64
	known bool
}

// maskedScore is the greatest that models use for minus infinity. It is BERT's.
const maskedScore = -10000

func (f fill) is(x float64) bool { return f.known && f.value == x }
func (f fill) masks() bool       { return f.known && f.value <= maskedScore }

// ignoresPadding reports whether v, which works along an axis of its i-th input, is
// unchanged by the padding there.
func ignoresPadding(v *ir.Tensor, inputs [][]axis, i, along int) bool {
	masks := func(a axis) bool { return a.fill.masks() && !a.uniform }
	a := inputs[i][along]
	switch op := v.Op.(type) {
	case abi.Reduce:
		// Scores lie near 0, but what is pooled may be any number.
		return op.Func == abi.Add && a.fill.is(0) || op.Func == abi.Max && masks(a) && a.fill.value <= -math.MaxFloat32
	case abi.Accumulate:
		return !a.merged()
	case abi.Softmax:
		return masks(a)
	case abi.MatMul:
		left, right := inputs[0][len(inputs[0])-1], inputs[1][len(inputs[1])-2]
		return alike(left, right) && (left.fill.is(0) || right.fill.is(0))
	case abi.Attention:
		overKeys := i == 3 && along == 3 || (i == 1 || i == 2) && along == 1
		return op.Masked && overKeys && masks(inputs[3][3]) && alike(a, inputs[3][3])
	case ir.HostStep:
		if op.Mask < 0 || !op.Routes[i][along].Masked {
			return false
		}
		at := slices.IndexFunc(op.Routes[op.Mask], func(r ir.Route) bool { return r.Masked })
		return inputs[op.Mask][at].fill.is(0) && !a.merged() && !inputs[op.Mask][at].merged()
	}
	return false
}

// markShown adds to shown the tensors that reach v through floats alone, so that a NaN in
// them shows in v.
func markShown(shown map[*ir.Tensor]bool, v *ir.Tensor) {
	if v.DType.IsFloat() && !shown[v] {
		shown[v] = true
		for _, in := range v.Inputs {
			markShown(shown, in)
		}
	}
}

// alike reports whether two axes have their padding at the same indices.
func alike(a, b axis) bool { return a.grows && b.grows && a.outer == b.outer && a.inner == b.inner }

// fillOf returns the fill of an axis of v that grows.
func fillOf(v *ir.Tensor, inputs [][]axis, along int) fill {
	switch op := v.Op.(type) {
	case ir.Transpose:
		return inputs[0][op.Perm[along]].fill
	case ir.Mark, abi.Copy:
		return inputs[0][along].fill
	case abi.Softmax:
		return fill{0, along == v.Rank()-1}
	case abi.Unary, abi.Binary, abi.Compare, abi.Select, abi.Cast:
		fills := make([]fill, len(inputs))
		for i := range fills {
			fills[i] = inputs[i][along].fill
		}
		return combine(v, fills)
	}
	return fill{}
}

// combine applies an element-wise primitive to the fills of its inputs.
func combine(v *ir.Tensor, fills []fill) fill {
	if !slices.ContainsFunc(fills, func(f fill) bool { return !f.known }) {
		return fold(v, fills)
	}
	if _, isSelect := v.Op.(abi.Select); isSelect && fills[0].known {
		if fills[0].value != 0 {
			return fills[1]
		}
		return fills[2]
	}
	op, _ := v.Op.(abi.Binary)
	for i, f := range fills {
		switch {
		case f.is(0) && (op.Func == abi.Mul || op.Func == abi.And || op.Func == abi.Div && i == 0),
			f.is(1) && op.Func == abi.Or && v.DType == abi.Bool,
			f.masks() && (op.Func == abi.Add || op.Func == abi.Min || op.Func == abi.Sub && i == 0):
			return f
		case op.Func == abi.Sub && i == 1 && f.known && -f.value <= maskedScore:
			return fill{-f.value, true}
		}
	}
	return fill{}
}

// fold has the constant folder apply v's primitive to scalars.
func fold(v *ir.Tensor, fills []fill) (result fill) {
	g := ir.New()
	_ = ir.Try(func() { // what cannot be folded, such as a string, stays unknown
		scalars := make([]*ir.Tensor, len(fills))
		for i, f := range fills {
			scalars[i] = g.Scalar(v.Inputs[i].DType, f.value)
		}
		result.value, result.known = g.Apply(v.Op.(abi.Primitive), v.DType, nil, scalars...).Uniform()
	})
	return result
}
