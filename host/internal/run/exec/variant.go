package exec

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/shm"
)

var errOwnGuard = errors.New("a fault in Tenon: the inputs break a guard of the variant that was compiled for them")

// LoweringError says that a model cannot take the arguments that it was given.
type LoweringError struct{ error }

func (e LoweringError) Unwrap() error { return e.error }

// variant is the first stage of a function, compiled for the arguments that have
// its signature and keep its guards.
type variant struct {
	owner     *Function
	signature string
	stage     *lower.Stage // without its graph
	plan      *jobs.Schedule
	lexicon   value.Lexicon
	devices   []*supervisor.Device
	programs  []*supervisor.Registration // nil for a job that has no node
	bundles   []*weights.Bundle
	refs      atomic.Int64

	mu sync.Mutex
	// callees are the rest of the function, and the bodies that the stage's step calls.
	callees map[*lower.Function]*Function
}

func (f *Function) compile(ctx context.Context, args []value.Value) (*variant, error) {
	stage, err := f.source.Lower(args)
	if err != nil {
		return nil, LoweringError{err}
	}
	e, g := f.engine, stage.Graph
	stage.Graph = nil
	v := &variant{owner: f, signature: string(appendSignature(nil, args)), stage: stage, lexicon: g.Lexicon}
	v.refs.Store(1)
	for _, bundle := range f.weights {
		v.bundles = append(v.bundles, bundle.Retain())
	}
	settle := func(constants []*ir.Constant) []abi.Region {
		regions, bundles, err := e.Weights.Settle(ctx, constants)
		v.bundles = append(v.bundles, bundles...)
		ir.Check(err)
		return regions
	}
	err = ir.Try(func() {
		e.arrange(ctx, g)
		inputs := len(value.Leaves[*value.Tensor](nil, args...))
		v.plan = jobs.New(g, jobs.Options{Poison: e.Poison, NoGC: e.NoGC, Inputs: inputs, Settle: settle})
	})
	if err != nil {
		v.release()
		return nil, err
	}
	v.makePrograms()
	return v, nil
}

func (v *variant) makePrograms() {
	for _, name := range v.plan.Devices {
		v.devices = append(v.devices, v.owner.engine.Device(name))
	}
	var constants []*shm.Segment
	for _, bundle := range v.bundles {
		constants = append(constants, bundle.Segment)
	}
	v.programs = make([]*supervisor.Registration, len(v.plan.Jobs))
	for i, job := range v.plan.Jobs {
		if len(job.Program.Nodes) > 0 {
			v.programs[i] = v.devices[job.DeviceIndex].NewProgram(&job.Program, constants)
		}
	}
}

// prepared appends each job's program, as its device's live process has it.
func (v *variant) prepared(ctx context.Context, list []*client.ProgramHandle) ([]*client.ProgramHandle, error) {
	for _, program := range v.programs {
		var p *client.ProgramHandle
		if program != nil {
			var err error
			if p, err = program.Prepared(ctx); err != nil {
				return nil, err
			}
		}
		list = append(list, p)
	}
	return list, nil
}

// callee returns the compiled form of a function that lowering this stage made.
func (v *variant) callee(source *lower.Function) *Function {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.callees == nil {
		v.callees = map[*lower.Function]*Function{}
	}
	if v.callees[source] == nil {
		v.callees[source] = v.owner.engine.NewFunction(source, v.owner.weights)
	}
	return v.callees[source]
}

func (v *variant) retain() *variant {
	v.refs.Add(1)
	return v
}

func (v *variant) release() {
	if v.refs.Add(-1) > 0 {
		return
	}
	for _, f := range v.callees {
		f.Close()
	}
	for _, program := range v.programs {
		if program != nil {
			program.Release()
		}
	}
	for _, bundle := range v.bundles {
		bundle.Release()
	}
}
