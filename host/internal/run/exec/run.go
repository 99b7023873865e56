package exec

import (
	"context"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Run is one call of a function, with what it does besides computing.
type Run struct {
	Context  context.Context
	Priority abi.Priority
	// Report, if not nil, gets the plan of each stage. The last is then not run, and
	// the results are nil.
	Report *jobs.Reporter

	// into has, for each result, a tensor that it may be written to, or nil.
	into []*value.Tensor
	// trace is not nil while the first of several slices runs.
	trace *rows.Trace
	// need is the most memory that a stage has needed.
	need int
	// trip is what [lower.Runtime.Trip] returns.
	trip uint64
	// borrowed names the inputs of the plan that is being reported.
	borrowed []string
}

// Do runs a function, in slices if split is not nil. It only reads the arguments, and the
// caller owns the results. It starts over if it has to give its memory up to other runs.
func (r *Run) Do(f *Function, args []value.Value, split *Split) (results []value.Value, err error) {
	err = f.engine.Budget.Arbitrate(r.Context, func(ctx context.Context) error {
		*r = (Run{Context: ctx, Priority: r.Priority, Report: r.Report})
		if r.Report != nil {
			*r.Report = jobs.Reporter{Report: jobs.Report{MicroBatches: 1}}
		}
		if split == nil {
			results, err = r.call(f, args)
		} else {
			results, err = r.callSplit(f, args, split)
		}
		return err
	})
	return results, err
}

func (r *Run) call(f *Function, args []value.Value) ([]value.Value, error) {
	if r.Report != nil {
		r.borrowed = f.source.Borrowed()
	}
	var carried []value.Value // from the stage before
	for {
		v, results, err := r.stage(f, args)
		value.Release(carried...)
		if v == nil {
			return nil, err
		}
		defer v.release() // it keeps the rest of the function compiled
		if err != nil || v.stage.Next == nil {
			return results, err
		}
		if v.stage.Step != nil {
			if err := r.step(v, &results[len(results)-1]); err != nil {
				value.Release(results...)
				return nil, err
			}
		}
		f, args, carried = v.callee(v.stage.Next), results, results
	}
}

// stage runs a function as far as its first stage goes.
func (r *Run) stage(f *Function, args []value.Value) (*variant, []value.Value, error) {
	if r.Context.Err() != nil {
		return nil, nil, context.Cause(r.Context)
	}
	inputs := value.Leaves(make([]*value.Tensor, 0, len(args)), args...)
	v, binding, err := f.bind(r.Context, args, inputs)
	if err != nil {
		return nil, nil, err
	}
	if r.Report != nil {
		r.Report.Add(v.plan, binding)
		if v.stage.Next == nil {
			return v, nil, nil
		}
	}
	results, err := r.compute(v, binding, inputs)
	if err == nil && r.trace != nil {
		v.plan.TraceRows(r.trace, inputs, value.Leaves[*value.Tensor](nil, results...))
	}
	return v, results, err
}

func (r *Run) compute(v *variant, binding *jobs.Binding, inputs []*value.Tensor) ([]value.Value, error) {
	if len(v.devices) == 0 {
		return passOn(v, binding, inputs), nil
	}
	outputs, err := r.executeSupervised(v, binding, inputs)
	if err == nil {
		err = spell(v.lexicon, inputs, outputs)
	}
	if err != nil {
		return nil, err
	}
	return value.MapAll(v.stage.Results, func(i lower.Output) value.Value { return outputs[i] }), nil
}

// passOn runs a stage that computes nothing, as those around a host step often are.
func passOn(v *variant, binding *jobs.Binding, inputs []*value.Tensor) []value.Value {
	return value.MapAll(v.stage.Results, func(i lower.Output) value.Value {
		out := v.plan.Outputs[i]
		t := inputs[out.Place].Clone()
		t.DType, t.Dims = out.DType, binding.OutputDims[i]
		return t
	})
}

// spell gives the outputs of strings their text. A stage can only move the strings
// of its inputs and constants. If it fails, it releases the outputs.
func spell(constants value.Lexicon, inputs, outputs []*value.Tensor) error {
	var lexicon value.Lexicon
	for _, out := range outputs {
		if out.DType != abi.String || out.Strings != nil {
			continue
		}
		if lexicon == nil {
			lexicon = value.Lexicon{}
			for _, in := range inputs {
				if err := lexicon.Add(in.Strings); err != nil {
					releaseAll(outputs)
					return err
				}
			}
		}
		out.Spell(lexicon, constants)
	}
	return nil
}

func releaseAll(tensors []*value.Tensor) {
	for _, t := range tensors {
		if t != nil {
			t.Release()
		}
	}
}
