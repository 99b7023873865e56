package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
)

// linked is the jobs of a plan as one function.
type linked struct {
	Inspection
	function        *lower.Function
	inputs, outputs []lower.Port
}

// weightLoader gives a model its variables, and the weights that are still in its files.
type weightLoader func(from *source, to *lower.Source) error

// link reads and wires the models of a plan. The function can be lowered only if
// loadWeights is given and nothing is unsupported.
func link(plan PlanConfig, from *loader, loadWeights weightLoader) (*linked, error) {
	if err := from.config.check(); err != nil { // that of FromConfig is new to the host
		return nil, err
	}
	l := &linked{Inspection: Inspection{Operators: map[string]int{}, Opsets: map[string]int{}}}
	var linker lower.Linker
	for i, config := range plan.Jobs {
		job := &ir.JobTag{}
		body, err := l.resolve(job, config, from, loadWeights)
		if len(plan.Jobs) > 1 {
			job.Name = fmt.Sprintf("%d:%s", i+1, cmp.Or(job.Name, config.Model, config.Op))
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

func (l *linked) resolve(job *ir.JobTag, config JobConfig, from *loader, loadWeights weightLoader) (*lower.Body, error) {
	s, err := from.open(config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	job.Name, job.Device = s.name, s.device
	// A survey comes first, so that a model that cannot run is refused before its
	// weights are read.
	source := lower.Source{Model: s.Model, Table: table{operators.Builtin, from, s}, Job: job}
	body, survey, err := lower.Resolve(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(config.Model, s.name), err)
	}
	l.add(s.Model, survey)
	if loadWeights == nil || s.op != nil || len(l.Unsupported) > 0 {
		return body, nil
	}
	if err := loadWeights(s, &source); err != nil {
		return nil, err
	}
	body, _, err = lower.Resolve(source)
	return body, err
}

// table is Tenon's operators, and the ops that one job's model may use.
type table struct {
	operators.Table
	from *loader
	job  *source
}

// Lookup starts an op when it first meets a node that needs it. A file reaches only the ops
// that the config offers under an operator's name. A graph built in Go can name any.
func (t table) Lookup(name string) *lower.Operator {
	if t.job.op != nil {
		return t.job.op.Operator()
	}
	target := t.from.config.opServing(name)
	if target == "" {
		if builtin := t.Table.Lookup(name); builtin != nil || !t.job.drafted || !t.from.config.isOp(name) {
			return builtin
		}
		target = name
	}
	op, err := t.from.openOp(target)
	ir.Check(err)
	return op.Operator()
}

// NewestOpset has no limit for a job that is an op, whose model imports no opset.
func (t table) NewestOpset(domain string) (int, bool) {
	newest, versioned := t.Table.NewestOpset(domain)
	return newest, versioned && t.job.op == nil
}
