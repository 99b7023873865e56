package lower

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Linker joins the jobs of a plan into one function, so that shapes and lifetimes
// are known across them. A lone model is a plan of one job.
type Linker struct {
	// Inputs are the tensors that no earlier job produces, in order of first use.
	Inputs []Port
	// FixedRows has each size that some job declares for the first axis of an input.
	FixedRows []int

	tensors   map[string]Port
	producers map[string]*ir.JobTag
	first     *ir.JobTag
	last      []string // the outputs of the latest job
	nodes     []*Node
}

// WiringError says that a job cannot take what an earlier one gives, whatever the
// plan's inputs are.
type WiringError struct{ error }

// Add adds a job. in and out map the body's names to the plan's, where they differ.
func (l *Linker) Add(job *ir.JobTag, body *Body, in, out map[string]string) error {
	if l.tensors == nil {
		l.tensors, l.producers, l.first = map[string]Port{}, map[string]*ir.JobTag{}, job
	}
	if err := cmp.Or(checkNames("input", in, body.Inputs), checkNames("output", out, body.Outputs)); err != nil {
		return fmt.Errorf("job %s: %w", job.Name, err)
	}
	for _, port := range body.Inputs {
		name := cmp.Or(in[port.Name], port.Name)
		if port.overrides && in[port.Name] == "" && l.producers[name] != nil {
			l.wire(job, "its input", port.Name, forward, nil, port.Slot) // no chance of names may replace a weight
			continue
		}
		if _, ok := l.tensors[name]; !ok {
			l.tensors[name] = Port{&Slot{Name: name, mark: &ir.Mark{Name: name, Borrowed: true}}, port.Type}
			l.Inputs = append(l.Inputs, l.tensors[name])
		}
		if given := l.tensors[name].Type; !compatible(given, port.Type) {
			return fmt.Errorf("job %s: its input %q must be %v, and %q is %v", job.Name, port.Name, port.Type, name, given)
		}
		if t := port.Type; t != nil && len(t.Shape) > 0 && t.Shape[0].Size >= 0 {
			l.FixedRows = append(l.FixedRows, t.Shape[0].Size)
		}
		l.wire(job, "its input", port.Name, admit(name, port.Type), l.tensors[name].Slot, port.Slot)
	}
	l.nodes, l.last = append(l.nodes, body.nodes...), nil
	for i, port := range body.Outputs {
		name := cmp.Or(out[port.Name], port.Name)
		if slices.ContainsFunc(body.Outputs[:i], func(p Port) bool { return p.Slot == port.Slot }) {
			continue // the graph lists it twice
		}
		if other := l.producers[name]; other != nil {
			return fmt.Errorf("job %s: %q is already an output of job %s: rename one of them with out", job.Name, name, other.Name)
		}
		l.tensors[name], l.producers[name] = Port{&Slot{Name: name, mark: &ir.Mark{Name: name}}, port.Type}, job
		l.last = append(l.last, name)
		l.wire(job, "its output", port.Name, forward, port.Slot, l.tensors[name].Slot)
	}
	return nil
}

func (l *Linker) wire(job *ir.JobTag, role, name string, op *Operator, from, to *Slot) {
	origin := ir.Origin{Label: fmt.Sprintf("job %s, %s %q", job.Name, role, name), Job: job}
	l.nodes = append(l.nodes, &Node{operator: op, inputs: []*Slot{from}, outputs: []*Slot{to}, origin: origin})
}

func checkNames(role string, renames map[string]string, ports []Port) error {
	names := lists.Map(ports, func(port Port) string { return port.Name })
	for _, name := range slices.Sorted(maps.Keys(renames)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("it has no %s %q; it has %q", role, name, names)
		}
	}
	return nil
}

// compatible compares only kinds and dtypes. Exporters often declare wrong shapes
// for outputs, so shapes are left to lowering.
func compatible(given, wanted *onnx.Type) bool {
	return given == nil || wanted == nil || given.Kind == onnx.OptionalKind || wanted.Kind == onnx.OptionalKind ||
		given.Kind == wanted.Kind && (given.DType == wanted.DType || given.DType == 0 || wanted.DType == 0)
}

// admit passes on a tensor of the plan if it is of the type that a job declares.
func admit(name string, want *onnx.Type) *Operator {
	return &Operator{Lower: func(c *Context) []value.Value {
		v, ok := c.Value(0).(*ir.Tensor)
		if !ok || want == nil || want.Kind != onnx.TensorKind {
			return c.inputs
		}
		mismatch := fmt.Errorf("expected %v, and %q is %v", want, name, v)
		if want.DType != 0 && v.DType != want.DType || want.Ranked && v.Rank() != len(want.Shape) {
			ir.Check(&WiringError{mismatch})
		}
		for axis, declared := range want.Shape {
			if declared.Size < 0 || v.Shape[axis].Is(dim.Const(declared.Size)) {
				continue
			}
			if _, always := v.Shape[axis].Constant(); always {
				mismatch = &WiringError{mismatch}
			}
			ir.Check(mismatch)
		}
		return c.inputs
	}}
}

// Link returns the function from [Linker.Inputs] to the named tensors, which by
// default are the last job's outputs. Its caller must check each argument against
// the sizes that its input declares.
func (l *Linker) Link(names []string) (*Function, []Port, error) {
	if len(names) == 0 {
		names = l.last
	}
	var outputs []Port
	for i, name := range names {
		port, ok := l.tensors[name]
		switch {
		case !ok:
			return nil, nil, fmt.Errorf("no job produces the output %q; they produce %q", name, slices.Sorted(maps.Keys(l.producers)))
		case slices.Contains(names[:i], name):
			return nil, nil, fmt.Errorf("the output %q is listed twice", name)
		}
		outputs = append(outputs, port)
	}
	f := &Function{nodes: l.nodes, results: slotsOf(outputs), origin: ir.Origin{Job: l.first}}
	for _, in := range l.Inputs {
		p := parameter{slot: in.Slot}
		if in.Type != nil && in.Type.Kind == onnx.TensorKind {
			for _, declared := range in.Type.Shape {
				p.fixed = append(p.fixed, declared.Size)
			}
		}
		f.parameters = append(f.parameters, p)
	}
	return f, outputs, nil
}

// AddParameter has a function that is not yet in use take one more argument, a tensor
// of the given dimensions, as the value of a slot.
func (f *Function) AddParameter(slot *Slot, dims []int) {
	f.parameters = append(f.parameters, parameter{slot: slot, fixed: dims})
}
