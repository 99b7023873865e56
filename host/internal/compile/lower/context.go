package lower

import (
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Context is one node as its operator sees it. Its methods stop with [ir.Fail] if
// the node is not what they ask for.
type Context struct {
	*ir.Graph
	// Opset is the version of the node's domain.
	Opset int

	lowering *lowering
	node     *Node
	inputs   []value.Value
	steps    int
	inlined  []*Node
}

// NumInputs counts the node's inputs, those that are left out included.
func (c *Context) NumInputs() int { return len(c.inputs) }

// NumOutputs counts the node's outputs, those that are left out included.
func (c *Context) NumOutputs() int { return len(c.node.outputs) }

// Wants reports whether the node has the i-th output.
func (c *Context) Wants(i int) bool { return i < len(c.node.outputs) && c.node.outputs[i] != nil }

// Value returns an input of any kind. It is nil if it is left out or empty.
func (c *Context) Value(i int) value.Value {
	if i >= len(c.inputs) {
		return nil
	}
	return c.inputs[i]
}

// Given reports whether the node has the i-th input.
func (c *Context) Given(i int) bool { return c.Value(i) != nil }

// In returns an input that must be a tensor.
func (c *Context) In(i int) *ir.Tensor {
	t, ok := c.Value(i).(*ir.Tensor)
	if !ok {
		ir.Fail("expected a tensor as input %d, got %s", i, value.Kind(c.Value(i)))
	}
	if t.DType == value.ListDType {
		ir.Fail("expected a tensor as input %d, got a sequence", i)
	}
	return t
}

// Optional is like In, but returns nil for an input that is left out.
func (c *Context) Optional(i int) *ir.Tensor {
	if !c.Given(i) {
		return nil
	}
	return c.In(i)
}

// Inputs returns all the inputs, which must be tensors, and at least one.
func (c *Context) Inputs() []*ir.Tensor {
	tensors := make([]*ir.Tensor, max(len(c.inputs), 1))
	for i := range tensors {
		tensors[i] = c.In(i)
	}
	return tensors
}

// Sequence returns an input that must be a sequence: its items if lowering knows
// them, and otherwise the tensor of [value.ListDType] that stands for them.
func (c *Context) Sequence(i int) (items value.Sequence, list *ir.Tensor) {
	if list, ok := c.Value(i).(*ir.Tensor); ok && list.DType == value.ListDType {
		return nil, list
	}
	items, ok := c.Value(i).(value.Sequence)
	if !ok {
		ir.Fail("expected a sequence as input %d, got %s", i, value.Kind(c.Value(i)))
	}
	return items, nil
}

// Once returns what parse makes of the node's attributes. However often the node is
// lowered, parse runs only until it has succeeded. An operator has one such call.
func Once[T any](c *Context, parse func() T) T {
	memo := c.node.memo
	memo.Lock()
	defer memo.Unlock()
	if memo.parsed == nil {
		memo.parsed = parse()
	}
	return memo.parsed.(T)
}
