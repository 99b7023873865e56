package exec

import (
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// ErrOpFailed is wrapped by every error that is an op's own doing.
var ErrOpFailed = errors.New("the op failed")

// OpRuntime is what every [lower.Runtime] also is. It is for a step that calls a
// custom op. Such a step's results are its node's outputs.
type OpRuntime interface {
	lower.Runtime
	// Place gives memory, with arbitrary contents, to each output that has a type and no
	// block yet. It may be rows of a joined output. Whatever waits for room then waits for
	// this step. It must return these very tensors, which are released if it fails.
	Place(outputs []*value.Tensor) error
	// OpReport returns the job for the step to describe, or nil if no plan is wanted.
	OpReport() *jobs.JobReport
}

func (rt *runtime) Place(outputs []*value.Tensor) error {
	rt.placed = outputs
	if rt.caller.into != nil {
		rt.useJoinedRows(outputs)
	}
	lacking := make([]*value.Tensor, 0, 4)
	for _, t := range outputs {
		if t != nil && t.Block == nil {
			lacking = append(lacking, t)
		}
	}
	switch budget := rt.variant.owner.engine.Budget; {
	case len(lacking) > 0:
		rt.end() // or it could wait for itself
		if err := begin(rt.caller.ctx, budget, 0, lacking); err != nil {
			return err
		}
	case !rt.begun:
		budget.Resume()
	}
	rt.begun = true
	return nil
}

func (rt *runtime) useJoinedRows(outputs []*value.Tensor) {
	for i, result := range rt.variant.Stage.Forwarded() {
		t := outputs[i]
		if result < 0 || t == nil || t.Block != nil {
			continue
		}
		if into := rt.caller.into[result]; into.DType == t.DType && slices.Equal(into.Dims, t.Dims) {
			t.Block, t.Offset = into.Block.Retain(), into.Offset
		}
	}
}

func (rt *runtime) end() {
	if rt.begun {
		rt.variant.owner.engine.Budget.End()
	}
	rt.begun = false
}

func (rt *runtime) OpReport() *jobs.JobReport {
	if rt.caller.Report != nil {
		rt.opJob = &jobs.JobReport{Name: rt.variant.Stage.Origin.Job.Name}
	}
	return rt.opJob
}
