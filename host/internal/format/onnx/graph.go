package onnx

import "fmt"

func (d *decoder) model(message field) *Model {
	m := &Model{Opsets: map[string]int{}}
	var irVersion int
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			irVersion = d.int(f)
		case 7:
			if m.Graph != nil {
				d.failf("it has two graphs")
			}
			m.Graph = d.graph(f, true)
		case 8:
			d.opset(f, m.Opsets)
		case 25:
			m.Functions = append(m.Functions, d.function(f))
		}
	}
	switch {
	case m.Graph == nil:
		d.failf("it has no graph, so it is truncated or of another kind")
	case len(m.Opsets) > 0:
	case irVersion == 1 || irVersion == 2: // These predate opsets.
		m.Opsets[""] = 1
	default:
		d.failf("it imports no opset, so it is truncated or malformed")
	}
	return m
}

func (d *decoder) opset(message field, into map[string]int) {
	var domain string
	var version int
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			domain = d.domain(f)
		case 2:
			version = d.int(f)
		}
	}
	// Nodes bind to the highest version where a domain is imported twice.
	into[domain] = max(into[domain], version)
}

func (d *decoder) domain(f field) string {
	if domain := d.string(f); domain != "ai.onnx" {
		return domain
	}
	return ""
}

func (d *decoder) graph(message field, main bool) *Graph {
	g := &Graph{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 2:
			g.Name = d.string(f)
		case 5:
			g.Initializers = append(g.Initializers, d.tensorOrExtent(f, main))
		case 11:
			g.Inputs = append(g.Inputs, d.valueInfo(f))
		case 12:
			g.Outputs = append(g.Outputs, d.valueInfo(f))
		case 15:
			g.Initializers = append(g.Initializers, d.sparse(f))
		}
	}
	return g
}

func (d *decoder) function(message field) *Function {
	fn := &Function{Opsets: map[string]int{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			fn.Name = d.string(f)
		case 4:
			fn.Inputs = append(fn.Inputs, d.string(f))
		case 5:
			fn.Outputs = append(fn.Outputs, d.string(f))
		case 7:
			fn.Nodes = append(fn.Nodes, d.node(f))
		case 9:
			d.opset(f, fn.Opsets)
		case 10:
			fn.Domain = d.domain(f)
		case 11:
			fn.Defaults = append(fn.Defaults, d.attribute(f))
		case 13:
			fn.Overload = d.string(f)
		}
	}
	if d.err != nil {
		d.err = fmt.Errorf("function %q: %w", fn.Name, d.err)
	}
	return fn
}

func (d *decoder) node(message field) *Node {
	n := &Node{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, d.string(f))
		case 2:
			n.Outputs = append(n.Outputs, d.string(f))
		case 3:
			n.Name = d.string(f)
		case 4:
			n.Op = d.string(f)
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Domain = d.domain(f)
		case 8:
			n.Overload = d.string(f)
		}
	}
	if n.Op == "" {
		d.failf("it names no operator")
	}
	if d.err != nil {
		d.err = fmt.Errorf("%s: %w", n.label(), d.err)
	}
	return n
}

// label identifies a node in an error. Many exporters give nodes no names.
func (n *Node) label() string {
	switch {
	case n.Name != "":
		return fmt.Sprintf("%q node %q", n.Op, n.Name)
	case len(n.Outputs) > 0:
		return fmt.Sprintf("the %q node that makes %q", n.Op, n.Outputs[0])
	}
	return fmt.Sprintf("a %q node", n.Op)
}
