package lower

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Compose is [Context.Function] for a body written in Go. The body is given the
// function's own arguments, and then the shared tensors, of which constants stay so.
func (c *Context) Compose(arguments, results int, shared []*ir.Tensor, body func([]*ir.Tensor) []*ir.Tensor) (*Function, []value.Value) {
	node := &Node{origin: c.node.origin, operator: &Operator{Lower: func(c *Context) (outputs []value.Value) {
		for _, output := range body(c.Inputs()) {
			outputs = append(outputs, output)
		}
		return outputs
	}}}
	composed := &Body{Inputs: newPorts(arguments), Outputs: newPorts(results), nodes: []*Node{node}, captures: slotsOf(newPorts(len(shared)))}
	for i, slot := range composed.captures {
		c.lowering.assign(slot, shared[i])
	}
	node.inputs, node.outputs = append(slotsOf(composed.Inputs), composed.captures...), slotsOf(composed.Outputs)
	return c.Function(composed)
}

func newPorts(count int) []Port {
	ports := make([]Port, count)
	for i := range ports {
		ports[i].Slot = &Slot{}
	}
	return ports
}

// Through inlines a body of one input and one output, and has rest yield the node's
// one output from the body's. rest must use no tensor but those of its own Context,
// since the stage may end inside the body.
func (c *Context) Through(body *Body, x *ir.Tensor, rest func(c *Context, y *ir.Tensor) *ir.Tensor) {
	if len(body.Inputs) != 1 || len(body.Outputs) != 1 {
		ir.Fail("expected a body with 1 input and 1 output, got %d and %d", len(body.Inputs), len(body.Outputs))
	}
	c.lowering.assign(body.Inputs[0].Slot, x)
	resumed := *c.node
	resumed.inputs, resumed.answers = append(slices.Clip(resumed.inputs), body.Outputs[0].Slot), nil
	resumed.operator = &Operator{Lower: func(c *Context) []value.Value {
		return []value.Value{rest(c, c.In(c.NumInputs()-1))}
	}}
	c.inlined = append(slices.Clip(body.nodes), &resumed)
}
