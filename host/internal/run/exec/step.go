package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// onHost replaces the arguments of a stage's host step with its results.
func (r *run) onHost(v *variant, args *value.Value) error {
	rt := &runtime{caller: r, variant: v}
	defer func() {
		releaseAll(rt.made)
		releaseAll(rt.placed)
		if rt.reserved > 0 {
			v.owner.engine.Budget.RefundHeap(rt.reserved)
		}
		rt.end()
	}()
	err := ir.Try(func() {
		var results value.Value = value.Sequence(v.Stage.Step(rt, (*args).(value.Sequence)))
		if rt.placed == nil {
			results = value.Clone(results)
		}
		value.Release(*args)
		*args, rt.placed = results, nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", v.Stage.Origin.Label, err)
	case rt.opJob != nil:
		r.Report.AddOp(*rt.opJob, r.borrowed)
	case r.Report != nil:
		r.Report.AddHostStep(v.Stage.Origin.Job.Name, v.Stage.Origin.Label, v.Stage.Reason)
	}
	return nil
}

// check makes a stage's checks. It releases the outputs that only they read, or all if one fails.
func check(stage *lower.Stage, outputs []*value.Tensor) error {
	for _, c := range stage.Checks {
		if err := ir.Try(func() { c.Test(outputs[c.Of]) }); err != nil {
			releaseAll(outputs)
			return fmt.Errorf("%s: %w", c.Origin.Label, err)
		}
		outputs[c.Of].Release()
	}
	return nil
}

// runtime is the [lower.Runtime] of one step.
type runtime struct {
	caller  *run
	variant *variant
	made    []*value.Tensor
	// placed are an op's outputs, which pass to the run if the step succeeds.
	placed []*value.Tensor
	// begun is set while the budget counts the step as running.
	begun bool
	// reserved is the bytes of Go's heap that the budget counts for the step.
	reserved int
	opJob    *jobs.JobReport
	calls    uint64
}

func (rt *runtime) Context() context.Context { return rt.caller.ctx }
func (rt *runtime) Priority() abi.Priority   { return rt.caller.Priority }

// Threads is 1 at low priority, since nothing could make a step's goroutines give way.
func (rt *runtime) Threads() int {
	if rt.caller.Priority == abi.Low {
		return 1
	}
	return rt.variant.owner.engine.Threads
}

func (rt *runtime) New(dtype abi.DType, dims ...int) *value.Tensor {
	rt.end() // or it could wait for itself
	tensors, err := newTensors(rt.caller.ctx, rt.variant.owner.engine.Budget, 0, &value.Tensor{DType: dtype, Dims: dims})
	ir.Check(err)
	t := tensors[0]
	clear(t.Bytes())
	if dtype == abi.String {
		t.Strings = make([]string, t.Len())
	}
	rt.track(t)
	return t
}

func (rt *runtime) Reserve(bytes int) {
	rt.end()
	if err := rt.variant.owner.engine.Budget.Begin(rt.caller.ctx, bytes); err != nil {
		ir.Check(fmt.Errorf("the run %w", err))
	}
	rt.begun, rt.reserved = true, rt.reserved+bytes
}

func (rt *runtime) Call(f *lower.Function, args ...value.Value) []value.Value {
	const radix = 0x9e3779b97f4a7c15 // large and odd, so that the trips of nested loops do not collide
	rt.calls++
	nested := run{Options: Options{Priority: rt.caller.Priority}, ctx: rt.caller.ctx, trip: rt.Trip()*radix + rt.calls}
	results, err := nested.eachStage(rt.variant.callee(f), args)
	ir.Check(err)
	rt.track(results...)
	return results
}

func (rt *runtime) Planning() bool { return rt.caller.Report != nil }

func (rt *runtime) Report(f *lower.Function, args ...value.Value) {
	if rt.Planning() {
		nested := run{Options: Options{Report: rt.caller.Report}, ctx: rt.caller.ctx}
		_, err := nested.eachStage(rt.variant.callee(f), args)
		ir.Check(err)
	}
}

func (rt *runtime) Await(wait func() error) error {
	rt.end()
	return rt.variant.owner.engine.Budget.StepAside(rt.caller.ctx, wait)
}

func (rt *runtime) Trip() uint64 { return rt.caller.trip }

func (rt *runtime) Poll() {
	if rt.caller.ctx.Err() != nil {
		ir.Check(context.Cause(rt.caller.ctx))
	}
}

// track notes tensors to release at the end. It forgets those that the step has
// released itself, so that an endless loop takes no memory.
func (rt *runtime) track(values ...value.Value) {
	if len(rt.made) == cap(rt.made) {
		rt.made = slices.DeleteFunc(rt.made, func(t *value.Tensor) bool { return t.Block == nil })
		rt.made = slices.Grow(rt.made, len(rt.made))
	}
	rt.made = value.Leaves(rt.made, values...)
}

// newTensors returns tensors like the given ones, with arbitrary contents. It waits
// until the budget has room for them and for spare bytes more, which it leaves free.
func newTensors(ctx context.Context, budget *storage.Budget, spare int, like ...*value.Tensor) ([]*value.Tensor, error) {
	tensors := make([]*value.Tensor, len(like))
	for i, t := range like {
		tensors[i] = &value.Tensor{DType: t.DType, Dims: slices.Clone(t.Dims)}
	}
	if err := begin(ctx, budget, spare, tensors); err != nil {
		return nil, err
	}
	budget.End()
	return tensors, nil
}

// begin allocates the tensors' blocks. If it succeeds, the caller must call budget.End.
func begin(ctx context.Context, budget *storage.Budget, spare int, tensors []*value.Tensor) (err error) {
	total := spare
	for _, t := range tensors {
		size, err := value.SizeOf(t.DType, t.Dims)
		if err != nil {
			return err
		}
		total += storage.Footprint(size)
	}
	if err := budget.Begin(ctx, total); err != nil {
		return fmt.Errorf("the run %w", err)
	}
	defer func() { budget.Refund(total) }()
	for _, t := range tensors {
		total -= storage.Footprint(t.Size())
		if t.Block, err = budget.Alloc(t.Size()); err != nil {
			releaseAll(tensors)
			budget.End()
			return err
		}
	}
	return nil
}
