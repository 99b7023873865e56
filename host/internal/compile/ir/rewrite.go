package ir

import "slices"

// Prune drops the values that no output needs, and counts the uses of the rest.
func (g *Graph) Prune() {
	for _, v := range g.Tensors {
		v.uses = 0
	}
	for _, out := range g.Outputs {
		out.uses++
	}
	if g.Loop != nil {
		for _, v := range g.Loop.Carried {
			v.uses++
		}
	}
	for _, v := range slices.Backward(g.Tensors) {
		if v.uses > 0 {
			for _, in := range v.Inputs {
				in.uses++
			}
		}
	}
	g.Tensors = slices.DeleteFunc(g.Tensors, func(v *Tensor) bool { return v.uses == 0 })
}

// Rewrite offers each live value to a rule, in order, with its inputs already
// rewritten. The rule returns the value to use in its place, or nil to keep it.
func (g *Graph) Rewrite(rule func(*Tensor) *Tensor) {
	g.Prune()
	pending := g.Tensors
	g.Tensors = nil
	for _, v := range pending {
		replaceAll(v.Inputs)
		g.Origin = v.Origin
		if v.replacement = rule(v); v.replacement == nil {
			g.Tensors = append(g.Tensors, v)
			continue
		}
		v.replacement.uses += v.uses
		v.uses = 0
		v.dropInputs()
	}
	replaceAll(g.Outputs)
	g.Prune()
}

func replaceAll(values []*Tensor) {
	for i, v := range values {
		if v.replacement != nil {
			values[i] = v.replacement
		}
	}
}

func (v *Tensor) dropInputs() {
	for _, in := range v.Inputs {
		in.uses--
		if in.uses == 0 {
			in.dropInputs()
		}
	}
}

// Uses is how many times v is read, during a Rewrite or after Prune. It may count
// too many while a rewrite is under way, but never too few.
func (v *Tensor) Uses() int { return v.uses }
