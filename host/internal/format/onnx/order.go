package onnx

import (
	"fmt"

	"github.com/tenon-runtime/tenon/internal/lists"
)

// given stands for the maker of an input or an initializer.
const given = -1

// scope holds the names that a graph or a function defines.
type scope struct {
	outer *scope
	nodes []*Node
	// makers maps each name to the index of the node that makes it, or to given.
	makers map[string]int
}

func (s *scope) sees(name string) bool {
	if s == nil {
		return false
	}
	_, ok := s.makers[name]
	return ok || s.outer.sees(name)
}

// order checks the names in a model and sorts all its nodes.
func (m *Model) order() error {
	defined := map[[3]string]bool{}
	for _, fn := range m.Functions {
		id := [3]string{fn.Domain, fn.Name, fn.Overload}
		if defined[id] {
			return fmt.Errorf("function %q of domain %q is defined twice", fn.Name, fn.Domain)
		}
		defined[id] = true
		if err := fn.order(); err != nil {
			return fmt.Errorf("function %q: %w", fn.Name, err)
		}
	}
	return m.Graph.order(nil)
}

func (fn *Function) order() (err error) {
	s := &scope{nodes: fn.Nodes, makers: map[string]int{}}
	for _, name := range fn.Inputs {
		if err := s.define(name, given); err != nil {
			return err
		}
	}
	if fn.Nodes, err = s.order(fn.Outputs); err != nil {
		return err
	}
	return s.orderSubgraphs(fn.Defaults)
}

func (g *Graph) order(outer *scope) (err error) {
	s := &scope{outer: outer, nodes: g.Nodes, makers: map[string]int{}}
	for _, input := range g.Inputs {
		if err := s.define(input.Name, given); err != nil {
			return err
		}
	}
	initialized := map[string]bool{} // Apart from makers, since an input may have a default.
	for _, t := range g.Initializers {
		if initialized[t.Name] {
			return fmt.Errorf("initializer %q is defined twice", t.Name)
		}
		initialized[t.Name], s.makers[t.Name] = true, given
	}
	outputs := lists.Map(g.Outputs, func(output ValueInfo) string { return output.Name })
	g.Nodes, err = s.order(outputs)
	return err
}

func (s *scope) define(name string, maker int) error {
	first, ok := s.makers[name]
	if ok && name != "" {
		return fmt.Errorf("%q is defined twice: by %s and by %s", name, s.label(first), s.label(maker))
	}
	s.makers[name] = maker
	return nil
}

func (s *scope) label(maker int) string {
	if maker == given {
		return "an input or initializer"
	}
	return s.nodes[maker].label()
}

func (s *scope) order(outputs []string) ([]*Node, error) {
	for i, n := range s.nodes {
		for _, name := range n.Outputs {
			if err := s.define(name, i); err != nil {
				return nil, err
			}
		}
	}
	delete(s.makers, "")
	for _, n := range s.nodes {
		for _, name := range n.Inputs {
			if name != "" && !s.sees(name) {
				return nil, fmt.Errorf("%s reads %q, which nothing defines", n.label(), name)
			}
		}
		if err := s.orderSubgraphs(n.Attributes); err != nil {
			return nil, fmt.Errorf("%s: %w", n.label(), err)
		}
	}
	for _, name := range outputs {
		if !s.sees(name) {
			return nil, fmt.Errorf("nothing defines the output %q", name)
		}
	}
	return s.sorted()
}

func (s *scope) orderSubgraphs(attributes []*Attribute) error {
	for _, a := range attributes {
		for _, g := range a.graphs() {
			if err := g.order(s); err != nil {
				return fmt.Errorf("attribute %q: %w", a.Name, err)
			}
		}
	}
	return nil
}

// sorted keeps the file's order, but moves a node ahead of the first that needs
// it. The search has its own stack because a chain can be as long as the graph.
func (s *scope) sorted() ([]*Node, error) {
	type visit struct {
		node  int
		needs []string
	}
	var sorted []*Node
	var stack []visit
	entered, placed := make([]bool, len(s.nodes)), make([]bool, len(s.nodes))
	enter := func(i int) {
		entered[i] = true
		stack = append(stack, visit{i, append(s.nodes[i].Captures(), s.nodes[i].Inputs...)})
	}
	for i := range s.nodes {
		if !entered[i] {
			enter(i)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.needs) == 0 {
				placed[top.node], sorted = true, append(sorted, s.nodes[top.node])
				stack = stack[:len(stack)-1]
				continue
			}
			name := top.needs[0]
			top.needs = top.needs[1:]
			switch maker, local := s.makers[name]; {
			case !local || maker == given || placed[maker]:
			case entered[maker]:
				return nil, fmt.Errorf("the graph has a cycle: %s reads %q, which depends on it", s.label(top.node), name)
			default:
				enter(maker)
			}
		}
	}
	return sorted, nil
}
