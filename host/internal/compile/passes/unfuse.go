package passes

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Unfuse takes apart each fused node that its device refuses, if the device would
// then run the part that matters. Otherwise the node is better left whole, for the
// fallback device.
func Unfuse(g *ir.Graph, refusal Refusal) {
	// An epilogue comes off first, and what it was on may then come apart too.
	g.Rewrite(func(v *ir.Tensor) *ir.Tensor {
		if len(v.Epilogue) == 0 || refusal.of(v) == "" {
			return nil
		}
		bare := withoutEpilogue(v)
		if refusal.of(bare) != "" && decomposed(bare, refusal) == nil {
			return nil
		}
		return applyEpilogue(bare, v)
	})
	refused := false
	g.Rewrite(func(v *ir.Tensor) *ir.Tensor {
		if len(v.Epilogue) > 0 || refusal.of(v) == "" {
			return nil
		}
		refused = true
		return decomposed(v, refusal)
	})
	if refused {
		g.Rewrite(shareEqual()) // each layer has made the same masks
	}
}

func withoutEpilogue(v *ir.Tensor) *ir.Tensor {
	bare := *v
	bare.Epilogue = nil
	for _, step := range v.Epilogue {
		if step.Input > 0 {
			bare.Inputs = bare.Inputs[:min(step.Input, len(bare.Inputs))]
		}
	}
	bare.Inputs = slices.Clone(bare.Inputs)
	return v.Graph.Add(bare)
}

func applyEpilogue(y, fused *ir.Tensor) *ir.Tensor {
	for _, step := range fused.Epilogue {
		switch other := fused.Inputs[step.Input]; {
		case step.Input == 0:
			y = y.Unary(step.Func)
		case step.Swap:
			y = other.Binary(step.Func, y)
		default:
			y = y.Binary(step.Func, other)
		}
	}
	return y
}

// decomposed returns v in simpler primitives, or nil if its device would not run them.
// Where they include products, it need only run those.
func decomposed(v *ir.Tensor, refusal Refusal) *ir.Tensor {
	first := len(v.Graph.Tensors)
	var y *ir.Tensor
	switch p := v.Op.(type) {
	case abi.Softmax:
		y = plainSoftmax(v.Inputs[0])
	case abi.Normalize:
		y = plainNormalize(v.Inputs[0], p)
	case abi.Attention:
		y = plainAttention(v, p, refusal)
	case abi.PackedAttention:
		y = plainPackedAttention(v, p)
	case abi.Rotate:
		y = v.Inputs[0].RotateByElements(p, v.Inputs[1], v.Inputs[2])
	case abi.ReduceRows:
		y = plainReduceRows(v, p)
	case abi.MixedMatMul:
		y = plainMixedMatMul(v, p)
	case abi.QuantizedMatMul:
		y = v.Inputs[0].MatMul(v.Inputs[1].Decode(p.Format).Widened().Transpose(1, 0))
	case abi.QuantizedGather:
		y = v.Inputs[0].Decode(p.Format).Widened().Gather(0, v.Inputs[1])
	case abi.BlockMatMul:
		y = plainBlockMatMul(v, p)
	case abi.Append:
		y = plainAppend(v)
	}
	onlyProducts := is[abi.Attention](v) || is[abi.MixedMatMul](v) || is[abi.QuantizedMatMul](v) || is[abi.BlockMatMul](v)
	for _, part := range v.Graph.Tensors[first:] {
		if (is[abi.MatMul](part) || !onlyProducts) && refusal.of(part) != "" {
			return nil
		}
	}
	return y
}

func plainSoftmax(x *ir.Tensor) *ir.Tensor {
	e := x.Sub(x.Reduce(abi.Max, -1)).Unary(abi.Exp)
	return e.Div(e.Reduce(abi.Add, -1))
}

func plainNormalize(x *ir.Tensor, p abi.Normalize) *ir.Tensor {
	if !p.RMS {
		x = x.Sub(x.Reduce(abi.Mean, -1))
	}
	return x.Div(x.Mul(x).Reduce(abi.Mean, -1).Plus(p.Epsilon).Unary(abi.Sqrt))
}

func plainMixedMatMul(v *ir.Tensor, p abi.MixedMatMul) *ir.Tensor {
	w := v.Inputs[1]
	if p.Round {
		w = w.Cast(abi.BFloat16)
	}
	return v.Inputs[0].MatMul(w.Cast(v.DType).Widened())
}

func plainBlockMatMul(v *ir.Tensor, p abi.BlockMatMul) *ir.Tensor {
	w := ir.Quantized{Codes: v.Inputs[1], Scale: v.Inputs[2], Zero: v.Inputs[3], Blocks: abi.Dequantize{Block: p.Block}}
	return v.Inputs[0].MatMul(w.Dequantize())
}

// plainAppend lines up the fresh rows, one of zeros and the old ones, and picks from
// those. It leaves checking the counts to the operator.
func plainAppend(v *ir.Tensor) *ir.Tensor {
	g, old, fresh, kept := v.Graph, v.Inputs[0], v.Inputs[1], v.Inputs[2].Unsqueeze(1)
	rows := g.Concat(2, fresh, fresh.Like(0).Expand(ir.With(fresh.Shape, 2, dim.One)...), old)
	places, count := g.Iota(v.Dim(2)), g.Literal(fresh.Dim(2))
	picks := places.Less(kept).Select(places.Add(count).Plus(1), places.Sub(kept).Min(count))
	return rows.GatherInEachBatch(2, picks)
}

func plainAttention(v *ir.Tensor, p abi.Attention, refusal Refusal) *ir.Tensor {
	q, groups := v.Inputs[0], v.Inputs[1].Dim(2)
	// Each is [B, G, heads of a group, …], so that keys and values are broadcast.
	grouped := func(x *ir.Tensor) *ir.Tensor {
		return x.Reshape(slices.Concat([]dim.Expr{x.Dim(0), groups, x.Dim(1).Div(groups)}, x.Shape[2:])...)
	}
	scores := grouped(q.Transpose(0, 2, 1, 3)).MatMul(grouped(v.Inputs[1].Transpose(0, 2, 3, 1))).Times(p.Scale)
	if p.Masked {
		scores = scores.Add(grouped(v.Inputs[3]))
	}
	weights := scores.Softmax(-1)
	if refusal.of(weights) != "" {
		weights = cmp.Or(decomposed(weights, refusal), weights)
	}
	if p.ZeroNaN {
		weights = weights.Equal(weights).Select(weights, weights.Like(0))
	}
	y := weights.MatMul(grouped(v.Inputs[2].Transpose(0, 2, 1, 3)))
	return y.Reshape(v.Dim(0), v.Dim(2), v.Dim(1), v.Dim(3)).Transpose(0, 2, 1, 3)
}
