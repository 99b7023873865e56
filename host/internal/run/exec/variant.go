package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
)

// variant is the first stage of a function, compiled for the arguments that have
// its signature and keep its guards, with what it holds on the devices.
type variant struct {
	compile.Result
	owner     *Function
	signature string
	devices   []*supervisor.Device
	programs  []*supervisor.Registration // nil for a job that has no node
	bundles   []*weights.Bundle
	refs      atomic.Int64

	mu sync.Mutex
	// callees are the rest of the function, and the bodies that the stage's step calls.
	callees map[*lower.Function]*Function
}

// compile returns a new variant, which the caller must release.
func (f *Function) compile(ctx context.Context, args []value.Value) (v *variant, err error) {
	v = &variant{owner: f, signature: string(value.AppendSignature(nil, args))}
	v.refs.Store(1)
	for _, bundle := range f.weights {
		v.bundles = append(v.bundles, bundle.Retain())
	}
	v.Result, err = compile.FirstStage(f.source, args, compile.Options{
		Debug: f.engine.Debug,
		Refusal: func(device string, node *abi.Node) (string, error) {
			return f.engine.Device(device).Refusal(ctx, node)
		},
		Share: func(constants []*ir.Constant) ([]abi.Region, error) {
			regions, bundles, err := f.engine.Weights.Share(ctx, constants)
			v.bundles = append(v.bundles, bundles...)
			return regions, err
		},
	})
	if err != nil {
		v.release()
		return nil, err
	}
	v.registerPrograms()
	return v, nil
}

func (v *variant) registerPrograms() {
	for _, name := range v.Schedule.Devices {
		v.devices = append(v.devices, v.owner.engine.Device(name))
	}
	v.programs = make([]*supervisor.Registration, len(v.Schedule.Jobs))
	for i, job := range v.Schedule.Jobs {
		if len(job.Program.Nodes) > 0 {
			v.programs[i] = v.devices[job.DeviceIndex].NewProgram(&job.Program, v.bundles)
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

// outputs returns a hold on each output of the stage, given the places that they lie in.
func (v *variant) outputs(binding *jobs.Binding, places []*value.Tensor) []*value.Tensor {
	outputs := make([]*value.Tensor, len(v.Schedule.Outputs))
	for i, out := range v.Schedule.Outputs {
		outputs[i] = places[out.Place].Clone()
		outputs[i].DType, outputs[i].Dims = out.DType, binding.OutputDims[i]
	}
	return outputs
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
