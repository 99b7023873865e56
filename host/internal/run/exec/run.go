// Package exec takes a linked function and its arguments, and gives its results. It keeps the
// function's compiled variants, and drives the devices and the host's steps. Package host calls it.
//
// A warm run is these calls, each inside the one before:
//
//	Function.Run   enters the memory budget, and cuts the batch into slices if that is proved safe
//	run.eachStage  finds each stage's variant and binds it to the shapes (Function.bind)
//	run.onDevices  repeats the stage if a device dies under it
//	run.attempt    borrows streams, allocates the outputs, submits the jobs and waits
//
// Between two stages, run.onHost does the host's step. Only Function.compile calls the compiler.
package exec

import (
	"context"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Options are the settings of one run.
type Options struct {
	Priority abi.Priority
	// Split, if not nil, has the function run a few rows at a time.
	Split *Split
	// Report, if not nil, gets the schedule of each stage. The last is then not run, and
	// the results are nil.
	Report *jobs.Reporter
	// Unread is how many bytes at the end of the first result the caller will not read. They may hold anything.
	Unread int
}

// run is the state of one call of [Function.Run].
type run struct {
	Options
	ctx context.Context
	// into has, for each result, a tensor that it may be written to, or nil.
	into []*value.Tensor
	// need is the most memory that a stage has needed.
	need int
	// trip identifies the current trips of the enclosing loops. See [lower.Runtime.Trip].
	trip uint64
	// borrowed names the plan's inputs, for Report.
	borrowed []string
}

// Run computes the function's results, which the caller owns. It only reads the arguments.
// It starts over if it has to give its memory up to other runs.
func (f *Function) Run(ctx context.Context, args []value.Value, o Options) (results []value.Value, err error) {
	err = f.engine.Budget.Arbitrate(ctx, func(ctx context.Context) error {
		r := &run{Options: o, ctx: ctx}
		r.startReport(f)
		if o.Split == nil {
			results, err = r.eachStage(f, args)
		} else {
			results, err = r.splitIfProved(f, args, o.Split)
		}
		return err
	})
	return results, err
}

func (r *run) startReport(f *Function) {
	if r.Report != nil {
		*r.Report, r.borrowed = jobs.Reporter{Report: jobs.Report{MicroBatches: 1}}, f.source.Borrowed()
	}
}

// eachStage runs a function to its end. Most have one stage.
func (r *run) eachStage(f *Function, args []value.Value) ([]value.Value, error) {
	var carried []value.Value // the results of the stage before, which are this one's arguments
	defer func() { value.Release(carried...) }()
	for {
		inputs := value.Leaves(make([]*value.Tensor, 0, len(args)), args...)
		v, binding, err := f.bind(r.ctx, args, inputs)
		if err != nil {
			return nil, err
		}
		defer v.release() // it keeps the rest of the function compiled
		if r.Report != nil {
			r.Report.Add(v.Schedule, binding)
			if v.Stage.Next == nil {
				return nil, nil
			}
		}
		outputs, err := r.onDevices(v, binding, inputs)
		if err == nil {
			err = check(v.Stage, outputs)
		}
		if err != nil {
			return nil, err
		}
		results := value.MapAll(v.Stage.Results, func(i lower.Output) value.Value { return outputs[i] })
		if v.Stage.Next == nil {
			return results, nil
		}
		value.Release(carried...)
		f, args, carried = v.callee(v.Stage.Next), results, results
		if v.Stage.Step != nil {
			if err := r.onHost(v, &args[len(args)-1]); err != nil {
				return nil, err
			}
		}
	}
}

// onDevices returns the outputs of one stage. A stage writes to no input but a state, where
// a store can be repeated, so it can be attempted again when a device dies, unless the state died too.
func (r *run) onDevices(v *variant, binding *jobs.Binding, inputs []*value.Tensor) (outputs []*value.Tensor, err error) {
	for _, i := range v.Schedule.Updated {
		if !inputs[i].Block.IsState() {
			return nil, abi.DataError("StorePages writes to its pages, so they must be a decoder's state and no ordinary tensor")
		}
	}
	if len(v.devices) == 0 { // it only hands its inputs on, as those around a host step often do
		return v.outputs(binding, inputs), nil
	}
	err = supervisor.Retry(r.ctx, v.devices, func() (err error) {
		if err = checkStates(v, inputs); err == nil {
			outputs, err = r.attempt(v, binding, inputs)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, device := range v.devices {
		device.Succeeded()
	}
	if err := value.RestoreStrings(outputs, inputs, v.Lexicon); err != nil {
		releaseAll(outputs)
		return nil, err
	}
	return outputs, nil
}

func releaseAll(tensors []*value.Tensor) {
	for _, t := range tensors {
		if t != nil {
			t.Release()
		}
	}
}
