package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// signature says which operands a primitive takes.
type signature struct {
	// Each input, and the output, is a dtype or a stand-in for one.
	inputs []abi.DType
	output abi.DType
	// accepts tests the shared dtype. If it is nil, any of fixed width will do.
	accepts func(abi.DType) bool
	// weights are the dtypes that a stored input may have.
	weights []abi.DType
	// function is the primitive's Func, which must be one of those in choices.
	function abi.Func
	choices  functions
}

// Stand-ins for a dtype in a signature.
const (
	shared    abi.DType = 255 - iota // one dtype, wherever it appears
	free                             // any dtype
	stored                           // one of the signature's weights
	sameWidth                        // any numeric dtype as wide as the shared one
)

// alike returns n inputs of the shared dtype.
func alike(n int) []abi.DType { return slices.Repeat([]abi.DType{shared}, n) }

func isNumeric(dtype abi.DType) bool { return dtype.IsFloat() || dtype.IsInteger() }

func (s signature) check(node *abi.Node, inputs, outputs []abi.DType) error {
	name := abi.NameOf(node.Primitive)
	if len(node.Epilogue) > 0 && !abi.Has(node.Primitive, abi.HasEpilogue) {
		return fmt.Errorf("%s takes no epilogue", name)
	}
	if err := s.checkCounts(name, node.Epilogue, len(inputs), len(outputs)); err != nil {
		return err
	}
	// The inputs of an epilogue have the dtype of the result.
	wanted := slices.Concat(s.inputs, alike(len(inputs)-len(s.inputs)), []abi.DType{s.output})
	operands := slices.Concat(inputs, outputs)
	common := operands[max(slices.Index(wanted, shared), 0)]
	for i, got := range operands {
		want := wanted[i]
		if want == shared {
			want = common
		}
		switch {
		case got.Bits() == 0:
			return undefined(name, got)
		case got == want || want == free:
		case want == stored:
			if !slices.Contains(s.weights, got) {
				return fmt.Errorf("%s%+v is not defined for weights of %s", name, node.Primitive, got)
			}
		case want == sameWidth:
			if got.Bits() != common.Bits() || !isNumeric(got) {
				return fmt.Errorf("the output of %s must be a number as wide as %s, not %s", name, common, got)
			}
		case i < len(inputs):
			return fmt.Errorf("input %d of %s must be %s, not %s", i, name, want, got)
		default:
			return fmt.Errorf("the output of %s must be %s, not %s", name, want, got)
		}
	}
	if s.accepts != nil && !s.accepts(common) {
		return undefined(name, common)
	}
	if s.choices != nil {
		if err := s.choices.check(s.function, common, name); err != nil {
			return err
		}
	}
	return checkEpilogue(node.Epilogue, common)
}

func (s signature) checkCounts(name string, epilogue []abi.Step, inputs, outputs int) error {
	want := len(s.inputs)
	for _, step := range epilogue {
		if step.Input < 0 || step.Input > 0 && step.Input >= inputs {
			return fmt.Errorf("the epilogue of %s reads input %d, and the node has %d", name, step.Input, inputs)
		}
		want = max(want, step.Input+1)
	}
	if inputs != want {
		return fmt.Errorf("the number of inputs of %s must be %d, not %d", name, want, inputs)
	}
	if outputs != 1 {
		return fmt.Errorf("the number of outputs of %s must be 1, not %d", name, outputs)
	}
	return nil
}

func undefined[Name ~string](name Name, dtype abi.DType) error {
	return fmt.Errorf("%s is not defined for %s", name, dtype)
}
