package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/sandbox"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Model is a loaded model or plan.
type Model struct {
	host            *Host
	name            string
	inputs, outputs []lower.Port
	devices         []string
	priority        Priority
	split           *exec.Split // nil unless the plan has micro-batches
	prover          *rows.Prover
	function        *exec.Function
	pipeline        *pipeline.Pipeline // nil unless the model is a checkpoint
	checkpoints     checkpoints
	weights         []*weights.Bundle
	variables       []modelVariable // the function takes them after the inputs
	ops             sandbox.Holds

	mu     sync.Mutex
	runs   int
	closed bool
}

// Inputs describes what Run takes.
func (m *Model) Inputs() []Port { return describePorts(m.inputs) }

// Outputs describes what Run returns.
func (m *Model) Outputs() []Port { return describePorts(m.outputs) }

// RunOption changes one run.
type RunOption func(*runOptions)

type runOptions struct {
	priority Priority
	settings Settings
}

// WithPriority gives a run a priority other than that of the model's config.
func WithPriority(p Priority) RunOption { return func(o *runOptions) { o.priority = p } }

// Run computes the model's outputs. It reads the inputs as they are when it is
// called, and never changes them. The outputs are the caller's, and can be the inputs
// of any run without a copy. If ctx ends, Run returns at once and the work stops.
func (m *Model) Run(ctx context.Context, inputs tensor.Map, options ...RunOption) (tensor.Map, error) {
	if m == nil {
		return nil, errors.New("the model is nil")
	}
	o := runOptions{priority: m.priority}
	for _, option := range options {
		if option != nil {
			option(&o)
		}
	}
	if err := o.priority.check(); err != nil {
		return nil, err
	}
	ctx, err := m.applySettings(ctx, o.settings)
	if err != nil {
		return nil, err
	}
	results, err := m.pinAndRun(ctx, inputs, exec.Options{Priority: abi.Priority(o.priority)})
	if err != nil {
		return nil, err
	}
	pipeline.UsageOf(ctx).EndRun()
	outputs := make(tensor.Map, len(results))
	for i, result := range results {
		outputs[m.outputs[i].Name] = publish(result)
	}
	return outputs, nil
}

// pinAndRun holds the model, the inputs and the variables as they are now, while the function runs.
func (m *Model) pinAndRun(ctx context.Context, inputs tensor.Map, o exec.Options) (results []value.Value, err error) {
	if !m.enter() {
		return nil, ErrClosed
	}
	defer m.leave()
	args, err := m.pinAll(ctx, inputs)
	defer value.Release(args...)
	if err == nil && m.split == nil { // otherwise each slice is checked
		err = checkArguments(m.inputs, args)
	}
	if err == nil {
		o.Split = m.split
		results, err = m.function.Run(ctx, args, o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.name, m.explain(err, args[:len(m.inputs)]))
	}
	return results, nil
}

// pinAll returns the function's arguments, which the caller must release even on failure.
func (m *Model) pinAll(ctx context.Context, inputs tensor.Map) ([]value.Value, error) {
	args, err := m.arguments(inputs)
	if err != nil {
		return args, err
	}
	return m.pinVariables(ctx, args)
}

// arguments pins the inputs, in the function's order.
func (m *Model) arguments(inputs tensor.Map) ([]value.Value, error) {
	args, found := make([]value.Value, len(m.inputs)), 0
	var missing *lower.Port
	for i, port := range m.inputs {
		in, given := inputs[port.Name]
		if given {
			found++
		} else if missing == nil && (port.Type == nil || port.Type.Kind != onnx.OptionalKind) {
			missing = &m.inputs[i]
		}
		var err error
		if args[i], err = pin(in, 0); err != nil {
			return args, fmt.Errorf("%w: %q: %w", ErrBadInput, port.Name, err)
		}
	}
	if found < len(inputs) {
		names := namesOf(m.inputs)
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(inputs)), func(name string) bool { return slices.Contains(names, name) })
		return args, fmt.Errorf("%w: there is no input %q; the inputs are %q", ErrBadInput, unknown[0], names)
	}
	if missing != nil {
		return args, fmt.Errorf("%w: the input %q, of %v, is missing", ErrBadInput, missing.Name, missing.Type)
	}
	return args, nil
}

// explain restates an error in terms of what the caller did.
func (m *Model) explain(err error, args []value.Value) error {
	var lowering compile.LoweringError
	var row *RowError
	switch {
	case errors.As(err, &row):
		return fmt.Errorf("%w: %w", ErrBadInput, row)
	case errors.Is(err, ErrDeviceDied) && m.host.isClosed():
		return ErrClosed
	case errors.As(err, &lowering) && !errors.Is(err, ErrUnsupported):
		given := make([]string, len(args))
		for i, arg := range args {
			given[i] = fmt.Sprintf("%q is %s", m.inputs[i].Name, value.Kind(arg))
		}
		return fmt.Errorf("%w: %w, where %s", ErrBadInput, err, strings.Join(given, ", "))
	case errors.As(err, new(abi.DataError)):
		return fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	return err
}

func (m *Model) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.runs++
	}
	return !m.closed
}

func (m *Model) leave() {
	m.mu.Lock()
	m.runs--
	last := m.closed && m.runs == 0
	m.mu.Unlock()
	if last {
		m.free()
	}
}

// Close frees the model's weights and programs, once the runs that are under way have
// finished. It does not wait for them. Closing twice does no harm.
func (m *Model) Close() error {
	if m != nil && m.enter() {
		m.mu.Lock()
		m.closed = true
		m.mu.Unlock()
		m.leave()
	}
	return nil
}

func (m *Model) free() {
	m.checkpoints.stop()
	if m.function != nil {
		m.function.Close()
	}
	for _, bundle := range m.weights {
		bundle.Release()
	}
	for _, v := range m.variables {
		m.host.variables.Release(v.Variable)
	}
	m.ops.Release()
	m.host.mu.Lock()
	defer m.host.mu.Unlock()
	delete(m.host.models, m)
}
