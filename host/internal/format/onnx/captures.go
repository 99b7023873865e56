package onnx

// Captures lists the names of outer scopes that the node's subgraphs read, at
// any depth, each once and in the order of first use.
func (n *Node) Captures() []string {
	var captures []string
	seen := map[string]bool{"": true}
	for _, a := range n.Attributes {
		for _, g := range a.graphs() {
			defined := g.defined()
			for _, name := range g.reads() {
				if !defined[name] && !seen[name] {
					seen[name], captures = true, append(captures, name)
				}
			}
		}
	}
	return captures
}

func (a *Attribute) graphs() []*Graph {
	if g, ok := a.Value.(*Graph); ok {
		return []*Graph{g}
	}
	graphs, _ := a.Value.([]*Graph)
	return graphs
}

func (g *Graph) defined() map[string]bool {
	defined := map[string]bool{}
	for _, input := range g.Inputs {
		defined[input.Name] = true
	}
	for _, t := range g.Initializers {
		defined[t.Name] = true
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			defined[name] = true
		}
	}
	return defined
}

func (g *Graph) reads() (names []string) {
	for _, n := range g.Nodes {
		names = append(append(names, n.Inputs...), n.Captures()...)
	}
	for _, output := range g.Outputs {
		names = append(names, output.Name)
	}
	return names
}
