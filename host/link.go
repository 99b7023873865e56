package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/ir"
	"github.com/tenon-runtime/tenon/host/internal/lower"
	"github.com/tenon-runtime/tenon/host/internal/onnx"
	"github.com/tenon-runtime/tenon/host/internal/operators"
)

// Inspection is what a target is made of.
type Inspection struct {
	Inputs, Outputs []Port
	// Operators counts the nodes of each operator.
	Operators map[string]int
	// Opsets has the version of each domain, the standard one being "ai.onnx". Of a
	// plan's models, it has the newest.
	Opsets map[string]int
	// WeightBytes is the size of the initializers.
	WeightBytes int
	// Unsupported lists every operator, attribute and type that Tenon lacks.
	Unsupported []string
}

// Inspect describes a target, even one that cannot run. It reads no weights, and
// starts no device.
func (h *Host) Inspect(ctx context.Context, target string, options ...LoadOption) (*Inspection, error) {
	o := applyLoadOptions(options)
	linked, err := link(h.planOf(target), func(model string) (*source, error) { return h.open(ctx, model, o) }, nil)
	if err != nil {
		return nil, err
	}
	linked.Inputs, linked.Outputs = describePorts(linked.inputs), describePorts(linked.outputs)
	return &linked.Inspection, nil
}

// linked is the jobs of a plan as one function.
type linked struct {
	Inspection
	function        *lower.Function
	inputs, outputs []lower.Port
}

// weightLoader reads the weights that are still in a model's files.
type weightLoader func(*source) (map[*onnx.Tensor]*ir.Constant, error)

// link reads and wires the models of a plan. The function can be lowered only if
// loadWeights is given and nothing is unsupported.
func link(plan PlanConfig, open func(model string) (*source, error), loadWeights weightLoader) (*linked, error) {
	l := &linked{Inspection: Inspection{Operators: map[string]int{}, Opsets: map[string]int{}}}
	var linker lower.Linker
	for i, config := range plan.Jobs {
		job := &ir.Job{}
		body, err := l.resolve(job, config.Model, open, loadWeights)
		if len(plan.Jobs) > 1 {
			job.Name = fmt.Sprintf("%d:%s", i+1, cmp.Or(job.Name, config.Model))
			if err != nil {
				err = fmt.Errorf("job %s: %w", job.Name, err)
			}
		}
		if err == nil {
			err = linker.Add(job, body, config.In, config.Out)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(l.Unsupported)
	l.Unsupported, l.inputs = slices.Compact(l.Unsupported), linker.Inputs
	var err error
	l.function, l.outputs, err = linker.Link(plan.Outputs)
	return l, err
}

func (l *linked) resolve(job *ir.Job, model string, open func(model string) (*source, error), loadWeights weightLoader) (*lower.Body, error) {
	s, err := open(model)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	job.Name, job.Device = s.name, s.device
	// A survey comes first, so that a model that cannot run is refused before its
	// weights are read.
	source := lower.Source{Model: s.Model, Table: operators.Builtin, Job: job}
	body, survey, err := lower.Resolve(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(model, s.name), err)
	}
	l.add(s.Model, survey)
	if loadWeights == nil || len(l.Unsupported) > 0 {
		return body, nil
	}
	if source.Weights, err = loadWeights(s); err != nil {
		return nil, err
	}
	body, _, err = lower.Resolve(source)
	return body, err
}

func (in *Inspection) add(model *onnx.Model, survey lower.Survey) {
	in.Unsupported = append(in.Unsupported, survey.Unsupported...)
	for name, count := range survey.Operators {
		in.Operators[name] += count
	}
	for domain, version := range model.Opsets {
		domain = cmp.Or(domain, "ai.onnx")
		in.Opsets[domain] = max(in.Opsets[domain], version)
	}
	for _, t := range model.Graph.Initializers {
		if in.WeightBytes += len(t.Data); t.Extent != nil {
			in.WeightBytes += int(t.Extent.Size)
		}
	}
}
