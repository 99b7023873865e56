package sandbox

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/signature"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// node is one use of an op in a model.
type node struct {
	op       *Op
	settings *signature.Settings
	// names are those of the step's arguments: the inputs, then the tensor attributes.
	names []string
}

// Operator is the op as an entry of the operator table. A node's inputs and outputs are
// the op's, in order.
func (op *Op) Operator() *lower.Operator {
	return &lower.Operator{Attributes: op.Signature().AttributeNames(), Lower: op.lower}
}

func (op *Op) lower(c *lower.Context) []value.Value {
	s, n := op.Signature(), &node{op: op}
	if c.NumInputs() > len(s.Inputs) || c.NumOutputs() > len(s.Outputs) {
		ir.Unsupported("op %s has %d inputs and %d outputs, and the node has %d and %d", op.Name, len(s.Inputs), len(s.Outputs), c.NumInputs(), c.NumOutputs())
	}
	var args []value.Value
	for i, port := range s.Inputs {
		n.names, args = append(n.names, port.Name), append(args, nil)
		if !port.Optional || c.Given(i) {
			args[i] = c.In(i)
		}
	}
	given := map[string]any{}
	for _, a := range s.Attributes {
		given[a.Name] = lower.Attribute[any](c, a.Name, nil)
		if a.IsTensor() && c.Has(a.Name) {
			n.names, args = append(n.names, a.Name), append(args, c.Tensor(a.Name))
		}
	}
	var err error
	if n.settings, err = s.Settle(given); err != nil {
		ir.Unsupported("op %s: %w", op.Name, err)
	}
	if c.Abstract {
		outputs := n.settings.Abstract(c.Graph, args)
		if outputs == nil {
			ir.Check(undeclared(op.Name))
		}
		return outputs
	}
	return c.Host(n.step, args...)
}

// undeclared is an op whose signature does not show that its rows are independent.
type undeclared string

func (undeclared) Is(target error) bool { return target == lower.ErrNeedsRun }

func (name undeclared) Error() string {
	return fmt.Sprintf(`the signature of op %s has no "independent" line, or an output of unknown type`, string(name))
}

func (n *node) step(rt lower.Runtime, args []value.Value) []value.Value {
	results, err := n.call(rt.(exec.OpRuntime), args)
	if err != nil {
		ir.Check(fmt.Errorf("op %s: %w", n.op.Name, err))
	}
	return results
}
