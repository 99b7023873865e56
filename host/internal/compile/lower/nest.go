package lower

import "github.com/tenon-runtime/tenon/host/internal/compile/ir"

// Body returns the jobs so far as one body, with the last job's outputs, for another Linker to
// add as a single job. The names of the tensors between them are then its own.
func (l *Linker) Body() *Body {
	body := &Body{Inputs: l.Inputs, nodes: l.nodes}
	for _, name := range l.last {
		body.Outputs = append(body.Outputs, l.tensors[name])
	}
	for _, slot := range append(slotsOf(body.Inputs), slotsOf(body.Outputs)...) {
		slot.mark = nil // The other Linker names them.
	}
	return body
}

// Enclose returns a body with the same ports whose one node is op, which decides how and when
// the first body runs.
func Enclose(body *Body, op *Operator, origin ir.Origin) *Body {
	like := func(ports []Port) (copies []Port) {
		for _, port := range ports {
			copies = append(copies, Port{&Slot{Name: port.Name}, port.Type})
		}
		return copies
	}
	outer := &Body{Inputs: like(body.Inputs), Outputs: like(body.Outputs)}
	outer.nodes = []*Node{{operator: op, inputs: slotsOf(outer.Inputs), outputs: slotsOf(outer.Outputs), origin: origin}}
	return outer
}
