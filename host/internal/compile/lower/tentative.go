package lower

import "github.com/tenon-runtime/tenon/host/internal/value"

// Tentative is [Context.Function] for a body between two pieces of Go. enter turns the function's
// own arguments into the body's inputs, and leave turns the body's outputs into its one result.
//
// For arguments with which it fails, or takes more than one stage, the function does nothing and
// has no result. That outcome is a variant like any other, so finding it again costs little.
func (c *Context) Tentative(body *Body, arguments int, enter func(*Context) []value.Value, leave func(*Context) value.Value) *Function {
	whole := &Body{Inputs: newPorts(arguments), Outputs: newPorts(1), captures: body.captures}
	first := &Node{operator: &Operator{Lower: enter}, inputs: slotsOf(whole.Inputs), outputs: slotsOf(body.Inputs), origin: c.node.origin}
	last := &Node{inputs: slotsOf(body.Outputs), outputs: slotsOf(whole.Outputs), origin: c.node.origin}
	last.operator = &Operator{Lower: func(c *Context) []value.Value { return []value.Value{leave(c)} }}
	whole.nodes = append(append([]*Node{first}, body.nodes...), last)
	f, _ := c.Function(whole)
	f.tentative = true
	return f
}

// Abandon leaves the stage of a [Context.Tentative] function with no work and no result. Its guards stay.
func (s *Stage) Abandon() *Stage {
	s.Results, s.Graph.Outputs, s.Graph.Loop = nil, nil, nil
	s.Graph.Prune()
	return s
}
