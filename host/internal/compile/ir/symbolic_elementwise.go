package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// combineEach follows an element-wise primitive. A Bool is the expression 0 or 1.
func (v *Tensor) combineEach(inputs [][]dim.Expr, decide bool) []dim.Expr {
	if len(v.Epilogue) > 0 {
		return nil
	}
	elements := make([]dim.Expr, len(inputs[0]))
	for i := range elements {
		a, b := inputs[0][i], inputs[len(inputs)-1][i]
		_, compares := v.Op.(abi.Compare)
		var ok bool
		switch {
		case compares && v.Graph.needsRun(a, b):
		case v.DType.IsFloat() || v.Inputs[0].DType.IsFloat():
			elements[i], ok = v.combineFloats(a, b, decide)
		case len(inputs) == 3: // Select
			elements[i], ok = b.Add(a.Mul(inputs[1][i].Sub(b))), true
		default:
			elements[i], ok = v.combineIntegers(a, b, decide)
		}
		if !ok {
			return nil
		}
	}
	return elements
}

func (v *Tensor) combineIntegers(a, b dim.Expr, decide bool) (dim.Expr, bool) {
	switch op := v.Op.(type) {
	case abi.Compare:
		return truth(decide && compare(op.Func, a, b)), decide
	case abi.Unary:
		return calculate(op.Func, v.DType, a, a)
	case abi.Binary:
		return calculate(op.Func, v.DType, a, b)
	}
	if v.DType == abi.Bool { // a Cast
		return truth(decide && !a.Is(dim.Zero)), decide
	}
	return a, true
}

func truth(holds bool) dim.Expr {
	if holds {
		return dim.One
	}
	return dim.Zero
}

func compare(f abi.Func, a, b dim.Expr) bool {
	switch f {
	case abi.Less:
		return a.Less(b)
	case abi.LessEqual:
		return !b.Less(a)
	}
	return a.Is(b)
}

func calculate(f abi.Func, dtype abi.DType, a, b dim.Expr) (dim.Expr, bool) {
	switch f {
	case abi.Neg:
		return a.Times(-1), true
	case abi.Abs:
		return a.Max(a.Times(-1)), true
	case abi.Add:
		return a.Add(b), true
	case abi.Sub:
		return a.Sub(b), true
	case abi.Mul:
		return a.Mul(b), true
	case abi.Min:
		return a.Min(b), true
	case abi.Max:
		return a.Max(b), true
	case abi.Mod:
		return a.Mod(b), true
	case abi.Div: // which rounds towards zero
		if a.Less(dim.Zero) != b.Less(dim.Zero) {
			return a.CeilDiv(b), true
		}
		return a.Div(b), true
	case abi.Rem:
		quotient, _ := calculate(abi.Div, dtype, a, b)
		return a.Sub(quotient.Mul(b)), true
	case abi.Not:
		return dim.One.Sub(a), dtype == abi.Bool
	case abi.And:
		return a.Min(b), dtype == abi.Bool
	case abi.Or:
		return a.Max(b), dtype == abi.Bool
	}
	return dim.Zero, false
}
