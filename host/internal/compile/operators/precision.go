package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

// TiedTable marks a table that another stage multiplies by, so that a precision rounds it alike in both.
func init() {
	define("tenon::TiedTable", func(n *node) *ir.Tensor { return passes.AsMultiplied(n.In(0), n.Origin.Precision()) })
}

// working returns x in a float dtype that is wide enough for a formula of several
// steps, which in float16 would overflow, or lose too much at each.
func working(x *ir.Tensor) *ir.Tensor {
	switch {
	case x.DType.IsInteger():
		return x.Cast(abi.Float64)
	case x.DType.IsFloat() && x.DType.Bits() < 32:
		return x.Cast(abi.Float32)
	}
	return x
}

// formula makes an operator of a function of its first input, which it is given in
// the working dtype.
func formula(f func(n *node, x *ir.Tensor) *ir.Tensor) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor { return f(n, working(n.In(0))).Cast(n.In(0).DType) }
}

// blankLike returns the scalar that pads x: zero, false or the empty string.
func blankLike(x *ir.Tensor) *ir.Tensor {
	if x.DType == abi.String {
		return x.Graph.Constant(ir.NewStrings([]string{""}))
	}
	return x.Like(0)
}
