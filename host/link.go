package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// linked is the jobs of a plan as one function.
type linked struct {
	Inspection
	function        *lower.Function
	inputs, outputs []lower.Port
	fixedRows       []int
	// counted has the weights in WeightBytes, which stages may share.
	counted map[*onnx.Extent]bool
	// pipeline is set if the plan is one checkpoint.
	pipeline *pipeline.Pipeline
	checkpoints
}

// weightLoader gives a model its variables, and the weights that are still in its files.
type weightLoader func(from *source, to *lower.Source) error

// link reads and wires the models of a plan. The function can be lowered only if
// loadWeights is given and nothing is unsupported.
func link(plan PlanConfig, from *loader, loadWeights weightLoader) (*linked, error) {
	if err := cmp.Or(ir.Precision(from.precision).Check(), from.config.check()); err != nil { // that of FromConfig is new to the host
		return nil, err
	}
	l := &linked{Inspection: Inspection{Operators: map[string]int{}, Opsets: map[string]int{}}, counted: map[*onnx.Extent]bool{}}
	var linker lower.Linker
	for i, config := range plan.Jobs {
		job := &ir.JobTag{Tally: ir.TallyOf(from.ctx)}
		number := ""
		if len(plan.Jobs) > 1 {
			number = fmt.Sprintf("%d:", i+1)
		}
		body, err := l.resolve(job, number, config, from, loadWeights)
		job.Name = number + cmp.Or(job.Name, config.Model, config.Op)
		if number != "" {
			l.pipeline = nil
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
	if l.pipeline == nil && (from.task != "" || len(from.settings) > 0) {
		return nil, errors.New("a task and settings are for a target that is a checkpoint; in a plan, give them in the model's config")
	}
	slices.Sort(l.Unsupported)
	l.Unsupported, l.inputs, l.fixedRows = slices.Compact(l.Unsupported), linker.Inputs, linker.FixedRows
	var err error
	l.function, l.outputs, err = linker.Link(plan.Outputs)
	return l, err
}

// resolve opens a job's model and names the job. number is its place in a plan of several.
func (l *linked) resolve(job *ir.JobTag, number string, config JobConfig, from *loader, loadWeights weightLoader) (*lower.Body, error) {
	if c, err := from.checkpointOf(config); err != nil {
		return nil, err
	} else if c != nil {
		job.Name, job.Device = c.name, cmp.Or(from.device, c.Device, defaultDevice)
		return l.resolveCheckpoint(c, number, from, loadWeights)
	}
	s, err := from.open(config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	job.Name, job.Device, job.Precision = s.name, s.device, ir.Precision(cmp.Or(from.precision, s.precision))
	return l.resolveSource(job, s, cmp.Or(config.Model, s.name), from, loadWeights)
}

func (l *linked) resolveSource(job *ir.JobTag, s *source, name string, from *loader, loadWeights weightLoader) (*lower.Body, error) {
	// A survey comes first, so that a model that cannot run is refused before its
	// weights are read.
	source := lower.Source{Model: s.Model, Table: table{operators.Builtin, from, s}, Job: job}
	body, survey, err := lower.Resolve(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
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
	if own := t.job.operators[name]; own != nil {
		return own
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
