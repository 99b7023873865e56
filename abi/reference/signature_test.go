package reference

import (
	"fmt"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

func TestSupports(t *testing.T) {
	const f, i, b = abi.Float32, abi.Int32, abi.Bool
	// node takes the dtypes of the inputs, and then that of the output.
	node := func(p abi.Primitive, epilogue []abi.Step, dtypes ...abi.DType) *abi.Node {
		operands := make([]abi.Operand, len(dtypes))
		for k, dtype := range dtypes {
			operands[k].DType = dtype
		}
		last := len(dtypes) - 1
		return &abi.Node{Primitive: p, Epilogue: epilogue, Inputs: operands[:last], Outputs: operands[last:]}
	}
	step := func(f abi.Func, input int) []abi.Step { return []abi.Step{{Func: f, Input: input}} }
	for want, node := range map[string]*abi.Node{
		"<nil>":                                                   node(abi.MatMul{}, step(abi.Add, 2), f, f, f, f),
		"<nil> is not a primitive":                                {},
		"*abi.Copy is not a primitive":                            node(&abi.Copy{}, nil, f, f),
		"sqrt is not defined for int32":                           node(abi.Unary{Func: abi.Sqrt}, nil, i, i),
		"mean is not defined for bool":                            node(abi.Reduce{Func: abi.Mean}, nil, b, b),
		"gelu is not defined for int32":                           node(abi.MatMul{}, step(abi.Gelu, 0), i, i, i),
		"Softmax is not defined for int32":                        node(abi.Softmax{}, nil, i, i),
		"Cast is not defined for string":                          node(abi.Cast{}, nil, f, abi.String),
		"Copy is not defined for dtype(14)":                       node(abi.Copy{}, nil, 14, 14),
		`Unary has no function "add"`:                             node(abi.Unary{Func: abi.Add}, nil, f, f),
		`Pool has no function "min"`:                              node(abi.Pool{Func: abi.Min}, nil, f, f),
		"input 1 of Gather must be int64, not int32":              node(abi.Gather{}, nil, f, i, f),
		"input 2 of Select must be float32, not int32":            node(abi.Select{}, nil, b, f, i, f),
		"input 2 of MatMul must be float32, not int32":            node(abi.MatMul{}, step(abi.Add, 2), f, f, i, f),
		"the output of Compare must be bool, not float32":         node(abi.Compare{Func: abi.Less}, nil, f, f, f),
		"the number of inputs of Attention must be 4, not 3":      node(abi.Attention{Masked: true}, nil, f, f, f, f),
		"the number of outputs of Iota must be 1, not 0":          {Primitive: abi.Iota{}},
		"Copy takes no epilogue":                                  node(abi.Copy{}, step(abi.Neg, 0), f, f),
		"the epilogue of Conv reads input 2, and the node has 2":  node(abi.Conv{}, step(abi.Add, 2), f, f, f),
		`an epilogue step without an input has no function "add"`: node(abi.Conv{}, step(abi.Add, 0), f, f, f),
	} {
		same(t, []string{fmt.Sprint(Supports(node))}, want)
	}
}

// The tables of functions are not typed, so this is what finds a form that is wrong.
func TestEveryFormOfEveryFunctionRuns(t *testing.T) {
	for _, dtype := range []abi.DType{abi.Float16, abi.Int16, abi.Uint4, abi.Bool} {
		x := garbage(dtype, 3)
		try := func(f function, call *abi.Call) {
			if err := Run(call); (err == nil) != (f.on(dtype) != nil) {
				t.Errorf("%#v of %s: %v", call.Node.Primitive, dtype, err)
			}
		}
		for name, f := range unaries {
			try(f, callOf(abi.Unary{Func: name}, garbage(dtype, 3), x))
		}
		for name, f := range binaries {
			try(f, callOf(abi.Binary{Func: name}, garbage(dtype, 3), x, x))
		}
		for name, f := range predicates {
			try(f, callOf(abi.Compare{Func: name}, garbage(abi.Bool, 3), x, x))
		}
	}
}
