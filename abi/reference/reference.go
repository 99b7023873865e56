// Package reference defines what each primitive computes, with one plain kernel
// for each. Tuned kernels are tested against these, and fall back to them.
//
// Floats are computed in float64 and rounded once, as they are stored, however
// long the epilogue. Integers are exact, and wrap after every function.
package reference

import (
	"fmt"
	"reflect"

	"github.com/tenon-runtime/tenon/abi"
)

// Run computes a call's primitive and its epilogue. The operands must lie inside
// their buffers, and have the dimensions that the primitive asks for.
func Run(call *abi.Call) error {
	def, err := lookUp(call.Node, viewTypes(call.Inputs), viewTypes(call.Outputs))
	if err != nil || call.Outputs[0].Len() == 0 {
		return err
	}
	return def.run(call)
}

// Supports returns nil if the node's primitive, functions, number of operands and
// dtypes make sense together, and otherwise the reason why not.
func Supports(node *abi.Node) error {
	_, err := lookUp(node, operandTypes(node.Inputs), operandTypes(node.Outputs))
	return err
}

// A kernel computes a primitive. Its output is never empty.
type kernel[P abi.Primitive] func(p P, call *abi.Call) error

type definition struct {
	signature func(abi.Primitive) signature
	run       func(*abi.Call) error
}

var definitions = map[reflect.Type]definition{}

// define gives the primitive P its kernel and its signature.
func define[P abi.Primitive](run kernel[P], describe func(P) signature) {
	definitions[reflect.TypeFor[P]()] = definition{
		signature: func(p abi.Primitive) signature { return describe(p.(P)) },
		run:       func(call *abi.Call) error { return run(call.Node.Primitive.(P), call) },
	}
}

// byFamily joins the three forms of a generic kernel. The first input picks one.
func byFamily[P abi.Primitive](float, signed, unsigned kernel[P]) kernel[P] {
	return func(p P, call *abi.Call) error {
		switch dtype := call.Inputs[0].DType; {
		case dtype.IsFloat():
			return float(p, call)
		case dtype.IsSigned():
			return signed(p, call)
		}
		return unsigned(p, call)
	}
}

func lookUp(node *abi.Node, inputs, outputs []abi.DType) (definition, error) {
	def, ok := definitions[reflect.TypeOf(node.Primitive)]
	if !ok {
		return def, fmt.Errorf("%T is not a primitive", node.Primitive)
	}
	return def, def.signature(node.Primitive).check(node, inputs, outputs)
}

func viewTypes(views []abi.View) []abi.DType {
	dtypes := make([]abi.DType, len(views))
	for i, view := range views {
		dtypes[i] = view.DType
	}
	return dtypes
}

func operandTypes(operands []abi.Operand) []abi.DType {
	dtypes := make([]abi.DType, len(operands))
	for i, operand := range operands {
		dtypes[i] = operand.DType
	}
	return dtypes
}
