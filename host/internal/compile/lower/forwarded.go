package lower

import "slices"

// Forwarded is for a stage whose step's results are its node's outputs. For each, it
// returns the index of a result of the function that is that very tensor, or -1.
func (s *Stage) Forwarded() []int {
	nodes := s.Next.nodes
	results := make([]int, len(nodes[0].outputs))
	for i, output := range nodes[0].outputs {
		aliases := []*Slot{output}
		for _, node := range nodes[1:] {
			if node.operator != forward {
				continue
			}
			for j, in := range node.inputs[:min(len(node.inputs), len(node.outputs))] {
				if slices.Contains(aliases, in) {
					aliases = append(aliases, node.outputs[j])
				}
			}
		}
		results[i] = slices.IndexFunc(s.Next.results, func(slot *Slot) bool { return output != nil && slices.Contains(aliases, slot) })
	}
	return results
}

// Borrowed names the inputs of a plan, which its caller holds and no job frees.
func (f *Function) Borrowed() (names []string) {
	for _, p := range f.parameters {
		if mark := p.slot.mark; mark != nil && mark.Borrowed {
			names = append(names, mark.Name)
		}
	}
	return names
}
