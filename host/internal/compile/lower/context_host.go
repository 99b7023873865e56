package lower

import (
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file is the ways in which an operator can learn values. They cost more as
// they go down, so an operator takes the first that serves.

// Exprs returns the elements of an integer input. They may differ on every run.
func (c *Context) Exprs(i int) []dim.Expr {
	if dtype := c.In(i).DType; dtype.IsFloat() || dtype.Bits() == 0 {
		ir.Fail("expected integers as input %d, got %v", i, c.In(i))
	}
	if elements, ok := c.In(i).Elements(); ok {
		return elements
	}
	elements, _ := c.Known(i).Elements()
	return elements
}

// Expr is Exprs for an input of one element.
func (c *Context) Expr(i int) dim.Expr { return only(c, i, c.Exprs(i)) }

// FloatBits is Exprs for an input of any numeric dtype. See [ir.Tensor.FloatBits].
func (c *Context) FloatBits(i int) []dim.Expr {
	if elements, ok := c.In(i).FloatBits(); ok {
		return elements
	}
	elements, ok := c.Known(i).FloatBits()
	if !ok {
		ir.Fail("expected a few numbers as input %d, got %v", i, c.In(i))
	}
	return elements
}

// Static returns the elements of an integer input that chooses structure, such as
// a list of axes. Other values need another compilation.
func (c *Context) Static(i int) []int { return dim.Statics(c.Exprs(i)) }

// StaticFloat is Static for an input of one element, of any numeric dtype.
func (c *Context) StaticFloat(i int) float64 {
	view, _ := c.Known(i).ConstantView()
	return only(c, i, ir.ReadFloats(view))
}

func only[T any](c *Context, i int, elements []T) T {
	if len(elements) != 1 {
		ir.Fail("expected one element as input %d, got %v", i, c.In(i))
	}
	return elements[0]
}

// Known returns a small input as a constant. If the model computes it, the stage
// ends here, and it is an input of the next.
func (c *Context) Known(i int) *ir.Tensor {
	v := c.In(i)
	if v.IsConstant() {
		return v
	}
	if elements, ok := v.Elements(); ok {
		return c.Ints(dim.Statics(elements)...).Reshape(dim.Consts(dim.Statics(v.Shape)...)...).Cast(v.DType)
	}
	for _, marked := v.Op.(ir.Mark); marked; _, marked = v.Op.(ir.Mark) {
		v = v.Inputs[0]
	}
	if _, ok := v.Op.(*ir.Input); !ok {
		ir.Check(&suspension{})
	}
	constant := v.Specialize()
	if constant == nil && c.Abstract {
		ir.Check(&suspension{})
	} else if constant == nil {
		ir.Check(errors.New("the elements of an input are needed, and it is too large or not yet given"))
	}
	return constant
}

// Host ends the stage, has the host run a step on the arguments, and returns the
// step's results as inputs of the next stage. That stage lowers the node again, so
// an operator must reach its calls of Host in the same order each time.
//
// A step keeps its rows from being joined or split, unless the operator returns
// [ir.Graph.RowWise] in its place when the graph is abstract.
func (c *Context) Host(step Step, args ...value.Value) []value.Value {
	c.steps++
	if c.steps > len(c.node.answers) {
		ir.Check(&suspension{step, args})
	}
	return c.lowering.read(c.node.answers[c.steps-1]).(value.Sequence)
}

// Verify has the host test a tensor when the stage has run, and so without ending the stage
// here. What the operator computes must be harmless even if the test is going to fail.
func (c *Context) Verify(v *ir.Tensor, test func(*value.Tensor)) {
	if !c.Abstract {
		out := c.lowering.export([]value.Value{v})[0].(Output)
		c.lowering.checks = append(c.lowering.checks, Check{Of: out, Test: test, Origin: c.node.origin})
	}
}

// Fetch returns the elements of an integer tensor that the operator has computed
// itself, such as a count. It is a call of Host.
func (c *Context) Fetch(v *ir.Tensor) []dim.Expr {
	echo := func(_ Runtime, args []value.Value) []value.Value { return args }
	elements, ok := c.Host(echo, v.AsIndices())[0].(*ir.Tensor).Elements()
	if !ok {
		ir.Unsupported("the host would have to read %v, which is too large", v)
	}
	return elements
}

// Inline has a body, which takes no inputs, yield the node's outputs.
func (c *Context) Inline(body *Body) {
	if len(body.Inputs) != 0 || len(body.Outputs) != len(c.node.outputs) {
		ir.Fail("expected a body with no inputs and %d outputs, got %d and %d", len(c.node.outputs), len(body.Inputs), len(body.Outputs))
	}
	handOver := &Node{operator: forward, inputs: slotsOf(body.Outputs), outputs: c.node.outputs, origin: c.node.origin}
	c.inlined = append(slices.Clip(body.nodes), handOver)
}

// Function makes a body into a function for a step to call. Its arguments are the
// body's inputs and then the captured values, which must go through [Context.Host].
func (c *Context) Function(body *Body) (f *Function, captured []value.Value) {
	f, captured = c.lowering.closure(body.captures)
	var own []parameter
	for _, in := range body.Inputs {
		own = append(own, parameter{slot: in.Slot})
	}
	f.parameters, f.nodes, f.results = append(own, f.parameters...), body.nodes, slotsOf(body.Outputs)
	return f, captured
}

func slotsOf(ports []Port) []*Slot {
	slots := make([]*Slot, len(ports))
	for i, port := range ports {
		slots[i] = port.Slot
	}
	return slots
}
