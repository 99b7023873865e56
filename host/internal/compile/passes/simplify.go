package passes

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// tidy gives each computation its shortest spelling, and has it done once.
func tidy(g *ir.Graph) {
	g.Rewrite(simplify)
	g.Rewrite(mergeViews)
	g.Rewrite(shareEqual())
}

// simplify drops element-wise work that changes nothing or is done many times over.
func simplify(v *ir.Tensor) *ir.Tensor {
	if x := withoutIdentity(v); x != nil {
		return x
	}
	return beforeBroadcasting(v)
}

// withoutIdentity returns the input that v is equal to, or nil.
func withoutIdentity(v *ir.Tensor) *ir.Tensor {
	switch op := v.Op.(type) {
	case abi.Select:
		if condition, ok := v.Inputs[0].Uniform(); ok && condition == 0 {
			return v.Inputs[2]
		} else if ok {
			return v.Inputs[1]
		}
	case abi.Binary:
		for side, in := range v.Inputs {
			if c, ok := in.Uniform(); ok && isIdentity(op.Func, c, side == 1, v.DType) {
				return v.Inputs[1-side]
			}
		}
	}
	return nil
}

// isIdentity reports whether f gives back its other argument, bit for bit. Adding the
// float 0 does not: it turns −0 into 0.
func isIdentity(f abi.Func, c float64, onRight bool, dtype abi.DType) bool {
	switch f {
	case abi.Add:
		return c == 0 && (!dtype.IsFloat() || math.Signbit(c))
	case abi.Sub:
		return c == 0 && onRight && !math.Signbit(c)
	case abi.Mul:
		return c == 1
	case abi.Div:
		return c == 1 && onRight
	case abi.And:
		return c == 1 && dtype == abi.Bool
	case abi.Or, abi.Xor:
		return c == 0
	}
	return false
}

// beforeBroadcasting computes v once along the axes that all its inputs repeat.
func beforeBroadcasting(v *ir.Tensor) *ir.Tensor {
	if !isElementwise(v) {
		return nil
	}
	shape := slices.Repeat([]dim.Expr{dim.One}, v.Rank())
	for _, in := range v.Inputs {
		own := unexpanded(in).Shape
		for i, size := range own {
			if axis := v.Rank() - len(own) + i; size != dim.One {
				shape[axis] = v.Shape[axis]
			}
		}
	}
	if slices.Equal(shape, v.Shape) {
		return nil
	}
	inputs := lists.Map(v.Inputs, func(in *ir.Tensor) *ir.Tensor { return unexpanded(in).Expand(shape...) })
	return v.Graph.Apply(v.Op.(abi.Primitive), v.DType, shape, inputs...).Expand(v.Shape...)
}
