package lower

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Tentative returns the function f of a body between two pieces of Go. enter turns the new
// function's own arguments into the body's inputs, and leave turns the body's outputs into its one
// result. The captured values follow the arguments, as they do for f.
//
// For arguments with which it fails, or takes more than one stage, the function does nothing and
// has no result. That outcome is a variant like any other, so finding it again costs little.
func (f *Function) Tentative(body *Body, arguments int, enter func(*Context) []value.Value, leave func(*Context) value.Value) *Function {
	own, result := slotsOf(newPorts(arguments)), []*Slot{{}}
	first := &Node{operator: &Operator{Lower: enter}, inputs: own, outputs: slotsOf(body.Inputs), origin: f.origin}
	last := &Node{inputs: f.results, outputs: result, origin: f.origin}
	last.operator = &Operator{Lower: func(c *Context) []value.Value { return []value.Value{leave(c)} }}
	t := &Function{bound: f.bound, nodes: slices.Concat([]*Node{first}, f.nodes, []*Node{last}), results: result, origin: f.origin, tentative: true}
	for _, slot := range own {
		t.parameters = append(t.parameters, parameter{slot: slot})
	}
	t.parameters = append(t.parameters, f.parameters[len(body.Inputs):]...)
	return t
}

// Abandon leaves the stage of a [Function.Tentative] function with no work and no result. Its guards stay.
func (s *Stage) Abandon() *Stage {
	s.Results, s.Graph.Outputs, s.Graph.Loop = nil, nil, nil
	s.Graph.Prune()
	return s
}
