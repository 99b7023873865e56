package lower

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// suspension stops a node that cannot be lowered until some of the model has run.
// The next stage lowers that node again from its start.
type suspension struct {
	step Step // nil if the node needs only to read its inputs
	args []value.Value
}

func (*suspension) Error() string { return "suspended" }

// suspend ends the stage before the first pending node.
func (l *lowering) suspend(s *suspension) *Stage {
	resumed := *l.pending[0]
	var live []*Slot
	for _, node := range l.pending {
		for _, slots := range [][]*Slot{node.inputs, node.captures, node.answers} {
			live = append(live, slots...)
		}
	}
	next, args := l.closure(append(live, l.results...))
	if s.step != nil {
		answer := &Slot{}
		resumed.answers = append(slices.Clip(resumed.answers), answer)
		next.parameters = append(next.parameters, parameter{slot: answer})
		args = append(args, value.Sequence(s.args))
	}
	next.nodes, next.results = append([]*Node{&resumed}, l.pending[1:]...), l.results
	return &Stage{Graph: l.graph, Results: l.export(args), Next: next, Step: s.step, Reason: resumed.operator.HostReason, Origin: resumed.origin}
}

// closure returns a function, as yet without nodes, that can read those of the
// slots that have a value now, and the arguments that it must be given for that.
func (l *lowering) closure(slots []*Slot) (f *Function, args []value.Value) {
	f = &Function{bound: map[*Slot]*ir.Constant{}, origin: l.graph.Origin}
	seen := map[*Slot]bool{}
	for _, slot := range slots {
		v, assigned := l.variables[slot]
		if seen[slot] || !assigned && l.bound[slot] == nil {
			continue
		}
		seen[slot] = true
		if !assigned {
			v = l.read(slot)
		}
		p := parameter{slot: slot}
		if t, ok := v.(*ir.Tensor); ok {
			if f.bound[slot] = asConstant(t); f.bound[slot] != nil {
				continue
			}
			p.fixed = fixedSizes(t.Shape)
		}
		f.parameters, args = append(f.parameters, p), append(args, v)
	}
	return f, args
}

func asConstant(v *ir.Tensor) *ir.Constant {
	v = v.Widened()
	if v.IsConstant() && v.IsView() {
		v = v.Copy()
	}
	c, _ := v.Op.(*ir.Constant)
	return c
}

func fixedSizes(shape []dim.Expr) []int {
	sizes := make([]int, len(shape))
	for axis, size := range shape {
		var fixed bool
		if sizes[axis], fixed = size.Constant(); !fixed {
			sizes[axis] = -1
		}
	}
	return sizes
}
