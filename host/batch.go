package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Batch says how several requests were joined into the inputs of one run.
type Batch struct {
	// Joined names the inputs that have the requests' rows along their first axis. The
	// others are the same for every request.
	Joined []string
	// Padded names those of them whose second axis is filled out with zeros at its end.
	Padded []string
	// Requests has the sizes of each request.
	Requests []BatchRequest
}

// BatchRequest is how many Rows a request has, and their Length before padding.
type BatchRequest = rows.Part

// ProveBatch proves from the model's graph that a run on the joined inputs gives each request
// the rows that it would get alone. Otherwise its error names the node that may mix them, or
// matches [ErrBadInput] if the model cannot take such inputs at all. It runs nothing.
//
// It returns the axes of each output that are as long as the padded one, and need trimming.
func (m *Model) ProveBatch(ctx context.Context, joined tensor.Map, batch Batch) (paddedAxes map[string][]int, err error) {
	if m == nil || !m.enter() {
		return nil, ErrClosed
	}
	defer m.leave()
	args, err := m.pinAll(ctx, joined)
	defer value.Release(args...)
	if err != nil {
		return nil, err
	}
	roles := make([]rows.Role, len(m.inputs))
	for i, port := range m.inputs {
		if slices.Contains(batch.Padded, port.Name) {
			roles[i] = rows.Padded
		} else if slices.Contains(batch.Joined, port.Name) {
			roles[i] = rows.Joined
		}
	}
	outputs, err := m.prover.Prove(args, roles, batch.Requests...)
	if errors.As(err, new(rows.RefusedError)) {
		return nil, fmt.Errorf("%w: %w", ErrBadInput, err)
	} else if err != nil {
		return nil, err
	}
	paddedAxes = map[string][]int{}
	for i, out := range outputs {
		paddedAxes[m.outputs[i].Name] = slices.Clone(out.PaddedAxes)
	}
	return paddedAxes, nil
}

// splitOf returns nil unless the plan has micro-batches. fixedRows are the sizes that its
// jobs declare for the first axes of their inputs.
func (m *Model) splitOf(plan PlanConfig, fixedRows []int) (*exec.Split, error) {
	names := namesOf(m.inputs)
	for _, name := range plan.Unbatched {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unbatched lists %q, which is no input of the plan; the inputs are %q", name, names)
		}
	}
	if plan.MicroBatch == 0 {
		return nil, nil
	}
	var warned sync.Once
	split := &exec.Split{
		Rows: plan.MicroBatch, Roles: make([]rows.Role, len(names)), Prover: m.prover, Inputs: names,
		MayBeFixed: plan.MicroBatch == 1 || slices.Contains(fixedRows, plan.MicroBatch),
		Check:      func(args []value.Value) error { return checkArguments(m.inputs, args) },
		Unproved: func(reason error) {
			warned.Do(func() {
				m.host.config.Logger.Warn("runs are not split into micro-batches", "plan", m.name, "reason", reason)
			})
		},
	}
	for i, name := range names {
		if !slices.Contains(plan.Unbatched, name) {
			split.Roles[i] = rows.Joined
		}
	}
	return split, nil
}
