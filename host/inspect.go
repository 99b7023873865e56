package host

import (
	"cmp"
	"context"

	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/sandbox"
)

// Inspection is what a target is made of.
type Inspection struct {
	Inputs, Outputs []Port
	// Operators counts the nodes of each operator.
	Operators map[string]int
	// Attributes has, for each custom op by name, the attributes that it declares, as in
	// "height int = 224".
	Attributes map[string][]string
	// Opsets has the version of each domain, the standard one being "ai.onnx". Of a
	// plan's models, it has the newest.
	Opsets map[string]int
	// WeightBytes is the size of the initializers.
	WeightBytes int
	// Unsupported lists every operator, attribute and type that Tenon lacks.
	Unsupported []string
	// Task is set for a target that is a checkpoint. Stages has those of every checkpoint in it.
	Task   *Task
	Stages []Stage
}

// Stage is one job of a checkpoint's plan, which [ModelConfig.Stages] can replace.
type Stage struct {
	Name string
	// Op names the custom op that replaces it, if one does.
	Op              string
	Inputs, Outputs []Port
}

// Inspect describes a target, even one that cannot run. It reads no weights, and
// starts no device. It does start each op, to learn its signature.
func (h *Host) Inspect(ctx context.Context, target string, options ...LoadOption) (*Inspection, error) {
	from := h.newLoader(ctx, options)
	from.holds, from.inspected = &sandbox.Holds{}, target
	defer func() { from.holds.Release() }()
	linked, err := link(from.config.planOf(target), from, nil)
	if err != nil {
		return nil, err
	}
	linked.Inputs, linked.Outputs = describePorts(linked.inputs), describePorts(linked.outputs)
	if linked.pipeline != nil {
		linked.Task = &linked.pipeline.Task
	}
	linked.Attributes = map[string][]string{}
	for _, op := range from.ops {
		linked.Attributes[op.Name] = op.Signature().DeclaredAttributes()
	}
	return &linked.Inspection, nil
}

func (l *linked) add(model *onnx.Model, survey lower.Survey) {
	l.Unsupported = append(l.Unsupported, survey.Unsupported...)
	for name, count := range survey.Operators {
		l.Operators[name] += count
	}
	for domain, version := range model.Opsets {
		domain = cmp.Or(domain, "ai.onnx")
		l.Opsets[domain] = max(l.Opsets[domain], version)
	}
	for _, t := range model.Graph.Initializers {
		l.WeightBytes += len(t.Data)
		if t.Extent != nil && !l.counted[t.Extent] {
			l.counted[t.Extent] = true
			l.WeightBytes += int(t.Extent.Size)
		}
	}
}
