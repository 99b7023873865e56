package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
)

// combineEach follows an element-wise primitive. A Bool is the expression 0 or 1.
func (v *Value) combineEach(inputs [][]dim.Expr, decide bool) []dim.Expr {
	if len(v.Epilogue) > 0 {
		return nil
	}
	elements := make([]dim.Expr, len(inputs[0]))
	for i := range elements {
		a, b := inputs[0][i], inputs[len(inputs)-1][i]
		ok := true
		switch op := v.Op.(type) {
		case abi.Cast:
			if elements[i] = a; v.DType == abi.Bool {
				elements[i], ok = truth(decide && !a.Is(dim.Zero)), decide
			}
		case abi.Select:
			elements[i] = b.Add(a.Mul(inputs[1][i].Sub(b)))
		case abi.Compare:
			elements[i], ok = truth(decide && compare(op.Func, a, b)), decide
		case abi.Unary:
			elements[i], ok = calculate(op.Func, v.DType, a, a)
		case abi.Binary:
			elements[i], ok = calculate(op.Func, v.DType, a, b)
		}
		if !ok {
			return nil
		}
	}
	return elements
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
	case abi.Not:
		return dim.One.Sub(a), dtype == abi.Bool
	case abi.And:
		return a.Min(b), dtype == abi.Bool
	case abi.Or:
		return a.Max(b), dtype == abi.Bool
	}
	return dim.Zero, false
}
