package lower

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// lowering is the state of one call of Lower. Its values are made of *ir.Tensor.
type lowering struct {
	graph     *ir.Graph
	variables map[*Slot]value.Value
	bound     map[*Slot]*ir.Constant
	pending   []*Node
	results   []*Slot
	checks    []Check
}

// Lower builds the first stage of f for arguments like these. A tensor among them
// may lack its block, if only its shape is known.
func (f *Function) Lower(args []value.Value) (*Stage, error) { return f.LowerInto(ir.New(), args) }

// LowerInto is [Function.Lower] with an empty graph that the caller has made.
func (f *Function) LowerInto(g *ir.Graph, args []value.Value) (stage *Stage, err error) {
	if len(args) != len(f.parameters) {
		return nil, abi.DataError(fmt.Sprintf("the graph takes %d inputs, and %d were given", len(f.parameters), len(args)))
	}
	count := 0
	l, pause, err := f.lowerUntilSuspended(g, func(arg int, fixed []int) value.Value {
		return value.Map(args[arg], func(t *value.Tensor) value.Value {
			count++
			return g.Input(count-1, t, fixed)
		})
	})
	if f.tentative && (err != nil || pause != nil || len(l.checks) > 0) {
		return (&Stage{Graph: g}).Abandon(), nil
	} else if err != nil {
		return nil, err
	}
	err = ir.Try(func() {
		if pause != nil {
			stage = l.suspend(pause)
		} else {
			stage = &Stage{Graph: g, Results: l.export(lists.Map(l.results, l.read))}
		}
		stage.Checks = l.checks
	})
	return stage, err
}

// ErrNeedsRun is for a node that an abstract graph cannot show.
var ErrNeedsRun = errors.New("its work on the host may mix one row with another")

// LowerAbstract lowers all of f into a graph from [ir.NewAbstract], and returns its results.
func (f *Function) LowerAbstract(g *ir.Graph, receive Receiver) (results []value.Value, err error) {
	l, pause, err := f.lowerUntilSuspended(g, receive)
	if pause != nil {
		return nil, fmt.Errorf("%s: %w", g.Origin.Label, ErrNeedsRun)
	}
	if err == nil {
		err = ir.Try(func() { results = lists.Map(l.results, l.read) })
	}
	return results, err
}

// A Receiver adds an argument to a graph. fixed has the sizes that its parameter declares,
// and -1 for those that are free.
type Receiver func(arg int, fixed []int) value.Value

// lowerUntilSuspended lowers f's nodes in order, until one needs a run or none is left.
func (f *Function) lowerUntilSuspended(g *ir.Graph, receive Receiver) (l *lowering, pause *suspension, err error) {
	l = &lowering{graph: g, variables: map[*Slot]value.Value{}, bound: f.bound, pending: f.nodes, results: f.results}
	err = ir.Try(func() {
		for i, p := range f.parameters {
			l.assign(p.slot, receive(i, p.fixed))
		}
	})
	l.enter(f.origin)
	for err == nil && len(l.pending) > 0 {
		node := l.pending[0]
		l.enter(node.origin)
		if err = ir.Try(func() { l.step(node) }); errors.As(err, &pause) {
			return l, pause, nil
		} else if err != nil {
			err = fmt.Errorf("%s: %w", node.origin.Label, err)
		}
	}
	return l, nil, err
}

func (l *lowering) enter(origin ir.Origin) {
	l.graph.Origin, l.graph.Dims.Label = origin, origin.Label
	if !slices.Contains(l.graph.Jobs, origin.Job) {
		l.graph.Jobs = append(l.graph.Jobs, origin.Job)
	}
}

func (l *lowering) step(node *Node) {
	c := &Context{Graph: l.graph, Opset: node.opset, lowering: l, node: node, inputs: lists.Map(node.inputs, l.read)}
	outputs := node.operator.Lower(c)
	l.pending = l.pending[1:]
	if c.inlined != nil {
		l.pending = slices.Concat(c.inlined, l.pending)
		return
	}
	for i, slot := range node.outputs {
		if slot == nil {
			continue
		}
		if i >= len(outputs) {
			ir.Unsupported("it has no output %d", i)
		}
		l.assign(slot, outputs[i])
	}
}

func (l *lowering) assign(slot *Slot, v value.Value) {
	if slot.mark != nil {
		v = value.Map(v, func(t *ir.Tensor) value.Value { return t.Mark(*slot.mark) })
	}
	l.variables[slot] = v
}

// read returns a slot's value, which is nil for a slot that is left out.
func (l *lowering) read(slot *Slot) value.Value {
	if v, ok := l.variables[slot]; ok || slot == nil {
		return v
	}
	c := cmp.Or(l.bound[slot], slot.Constant)
	if c == nil {
		ir.Fail("nothing defines the tensor %q", slot.Name)
	}
	l.variables[slot] = l.graph.Constant(c)
	return l.variables[slot]
}

// export makes the tensors of values the graph's outputs.
func (l *lowering) export(values []value.Value) []value.Value {
	return value.MapAll(values, func(v *ir.Tensor) value.Value {
		l.graph.Outputs = append(l.graph.Outputs, v)
		return Output(len(l.graph.Outputs) - 1)
	})
}

// Foresee returns what f would return for arguments like these, as tensors without
// blocks, or nil if only a run could tell.
func (f *Function) Foresee(args []value.Value) []value.Value {
	stage, err := f.Lower(args)
	if err != nil || stage.Next != nil {
		return nil
	}
	return value.MapAll(stage.Results, func(i Output) value.Value {
		out := stage.Graph.Outputs[i]
		return &value.Tensor{DType: out.DType, Dims: dim.Hints(out.Shape)}
	})
}
