package lower

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// Limits on expanding a model's own functions, which may call each other.
const (
	maxCallDepth = 64
	maxNodes     = 1 << 20
)

// Source is a model, and what is needed to resolve it.
type Source struct {
	Model *onnx.Model
	// Weights has the constant for each tensor whose bytes were left in the file.
	// It may be nil if the model is only to be surveyed.
	Weights map[*onnx.Tensor]*ir.Constant
	// Variables has a slot for each initializer of the main graph that is to be no
	// constant. See [Function.AddParameter].
	Variables map[string]*Slot
	Table     Table
	Job       *ir.JobTag
}

// Survey is what a model asks of Tenon.
type Survey struct {
	// Operators counts the nodes of each operator.
	Operators map[string]int
	// Unsupported is everything that Tenon lacks, sorted.
	Unsupported []string
}

// Resolve returns a model's main graph, which can be lowered if the survey finds
// nothing unsupported. An input that has an initializer is optional, and comes after
// the others.
func Resolve(source Source) (body *Body, survey Survey, err error) {
	r := &resolver{Source: source, operators: map[string]int{}, unsupported: map[string]bool{}, functions: map[functionKey]*onnx.Function{}}
	for _, f := range source.Model.Functions {
		r.functions[functionKey{f.Domain, f.Name, f.Overload}] = f
	}
	err = ir.Try(func() { body = r.graph(source.Model.Graph, &scope{frame: &frame{opsets: source.Model.Opsets}}) })
	return body, Survey{r.operators, slices.Sorted(maps.Keys(r.unsupported))}, err
}

type resolver struct {
	Source
	functions   map[functionKey]*onnx.Function
	operators   map[string]int
	unsupported map[string]bool
	nodeCount   int
}

type functionKey struct{ domain, name, overload string }

func (r *resolver) refuse(format string, args ...any) {
	r.unsupported[fmt.Sprintf(format, args...)] = true
}

func (r *resolver) graph(g *onnx.Graph, outer *scope) *Body {
	s := &scope{frame: outer.frame, outer: outer, slots: map[string]*Slot{}, body: &Body{}}
	for _, t := range g.Initializers {
		if slot := r.Variables[t.Name]; slot != nil && g == r.Model.Graph {
			s.slots[t.Name] = slot
		} else if slot := s.define(t.Name); slot != nil {
			slot.Constant = r.constant(t)
		}
	}
	var overridable []Port
	for _, in := range g.Inputs {
		if initializer := s.slots[in.Name]; initializer == nil {
			r.checkType(in)
			s.body.Inputs = append(s.body.Inputs, Port{cmp.Or(s.define(in.Name), &Slot{}), in.Type})
		} else if g == r.Model.Graph {
			overridable = append(overridable, r.overridable(in, initializer, s))
		}
	}
	s.body.Inputs = append(s.body.Inputs, overridable...)
	for _, node := range g.Nodes {
		r.node(node, s)
	}
	for _, out := range g.Outputs {
		r.checkType(out)
		s.body.Outputs = append(s.body.Outputs, Port{cmp.Or(s.lookup(out.Name), &Slot{}), out.Type})
	}
	return s.body
}

// overridable returns an input that replaces an initializer. Where a caller leaves it
// out, the initializer stays a constant.
func (r *resolver) overridable(in onnx.ValueInfo, initializer *Slot, s *scope) Port {
	given := &Slot{Name: in.Name, overrides: true}
	s.body.nodes = append(s.body.nodes, &Node{
		operator: firstGiven, inputs: []*Slot{given, initializer}, outputs: []*Slot{s.define(in.Name)},
		origin: ir.Origin{Label: fmt.Sprintf("input %q", in.Name), Job: r.Job},
	})
	return Port{given, &onnx.Type{Kind: onnx.OptionalKind, Elem: in.Type}}
}

func (r *resolver) checkType(info onnx.ValueInfo) {
	for t := info.Type; t != nil; t = t.Elem {
		if t.DType != 0 && !t.DType.Valid() {
			r.refuse("the type %v of %q", info.Type, info.Name)
		}
	}
}

func (r *resolver) constant(t *onnx.Tensor) *ir.Constant {
	switch {
	case t.Extent != nil:
		return r.Weights[t]
	case t.DType == abi.String:
		return ir.NewStrings(t.Strings, t.Dims...)
	}
	return ir.ConstantOf(t.DType, t.Dims, t.Data)
}

func (r *resolver) node(source *onnx.Node, s *scope) {
	r.nodeCount++
	if r.nodeCount > maxNodes {
		ir.Fail("the model has more than %d nodes once its functions are expanded", maxNodes)
	}
	node := &Node{attributes: map[string]any{}, memo: &memo{}, origin: ir.Origin{Label: label(source), Job: r.Job}}
	for _, name := range source.Inputs {
		node.inputs = append(node.inputs, s.lookup(name))
	}
	for _, a := range source.Attributes {
		if v := r.attribute(a, s); v != nil {
			node.attributes[a.Name] = v
			if body, ok := v.(*Body); ok {
				node.captures = append(node.captures, body.captures...)
			}
		}
	}
	if f := r.functions[functionKey{source.Domain, source.Op, source.Overload}]; f != nil {
		node.operator, node.inputs = forward, r.call(f, node, s)
	} else {
		node.operator, node.opset = r.operator(source, node.attributes, s.opsets)
	}
	for _, name := range source.Outputs {
		node.outputs = append(node.outputs, s.define(name))
	}
	s.body.nodes = append(s.body.nodes, node)
}

func label(node *onnx.Node) string {
	name := node.Name
	if name == "" && len(node.Outputs) > 0 {
		name = node.Outputs[0]
	}
	return fmt.Sprintf("%s %q", node.Op, name)
}

func (r *resolver) attribute(a *onnx.Attribute, s *scope) any {
	if a.Ref != "" {
		return s.attributes[a.Ref]
	}
	switch v := a.Value.(type) {
	case *onnx.Tensor:
		return r.constant(v)
	case *onnx.Graph:
		return r.graph(v, s)
	}
	return a.Value
}

func (r *resolver) operator(node *onnx.Node, attributes map[string]any, opsets map[string]int) (*Operator, int) {
	name := QualifiedName(node.Domain, node.Op)
	r.operators[name]++
	op := r.Table.Lookup(name)
	if op == nil {
		r.refuse("operator %s", name)
		return nil, 0
	}
	opset, imported := opsets[node.Domain]
	if newest, versioned := r.Table.NewestOpset(node.Domain); versioned && !imported {
		ir.Fail("%s: the model imports no opset of the domain %q", label(node), cmp.Or(node.Domain, "ai.onnx"))
	} else if versioned && opset > newest {
		r.refuse("opset %d of %s (the newest known is %d)", opset, cmp.Or(node.Domain, "ai.onnx"), newest)
	}
	for attribute := range attributes {
		if !slices.Contains(op.Attributes, attribute) {
			r.refuse("attribute %s of %s", attribute, name)
		}
	}
	return op, opset
}

// call expands a function in the caller's body, and returns the slots of its results.
func (r *resolver) call(f *onnx.Function, caller *Node, outer *scope) []*Slot {
	if outer.depth == maxCallDepth {
		ir.Fail("the function %s calls itself, or nests more than %d deep", f.Name, maxCallDepth)
	}
	opsets := maps.Clone(outer.opsets)
	maps.Copy(opsets, f.Opsets)
	s := &scope{frame: &frame{opsets, maps.Clone(caller.attributes), outer.depth + 1}, slots: map[string]*Slot{}, body: outer.body}
	for _, a := range f.Defaults {
		if s.attributes[a.Name] == nil {
			s.attributes[a.Name] = r.attribute(a, s)
		}
	}
	for i, name := range f.Inputs {
		s.slots[name] = nil
		if i < len(caller.inputs) {
			s.slots[name] = caller.inputs[i]
		}
	}
	for _, node := range f.Nodes {
		r.node(node, s)
	}
	var results []*Slot
	for _, name := range f.Outputs {
		results = append(results, s.lookup(name))
	}
	return results
}
