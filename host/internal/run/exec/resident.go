package exec

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
)

// This file is about the tensors that lie in a device's own memory: variables and states.

// resident is the rest of a [value.Resident].
type resident interface {
	// On returns the ID under which a process has the tensor's block, or 0 if it reads the block itself.
	On(*client.Device, *value.Tensor) (abi.SegmentID, error)
}

// regionOn returns a tensor's place for a process, which can then reach it.
func regionOn(process *client.Device, t *value.Tensor) (abi.Region, error) {
	if t.Resident != nil {
		if id, err := t.Resident.(resident).On(process, t); id != 0 || err != nil {
			return abi.Region{Segment: id, Offset: t.Offset, Size: t.Size()}, err
		}
	}
	return t.Region(), process.Attach(t.Block.Segment())
}

// checkStates spares a stage whose state is lost the wait for a new process, and its programs.
func checkStates(v *variant, inputs []*value.Tensor) error {
	for _, i := range v.Schedule.Updated {
		if s, ok := inputs[i].Resident.(*state.Resident); ok && s.Lost() {
			return state.ErrLost
		}
	}
	return nil
}

// Accelerator returns the device with memory of its own that computes the function for such
// arguments. It returns nil if there is none, or if another device reaches the function's state.
func (f *Function) Accelerator(ctx context.Context, args []value.Value) (*supervisor.Device, error) {
	v, _, err := f.bind(ctx, args, value.Leaves[*value.Tensor](nil, args...))
	if err != nil {
		return nil, err
	}
	defer v.release()
	isState := func(s jobs.Supplied) bool { return slices.Contains(v.Schedule.Updated, s.Place) }
	for i, device := range v.devices {
		process, err := device.Process(ctx)
		if err != nil {
			return nil, err
		}
		shares := func(job *jobs.Job) bool { return job.DeviceIndex != i && slices.ContainsFunc(job.Supplied, isState) }
		if process.MemoryBytes() > 0 && !slices.ContainsFunc(v.Schedule.Jobs, shares) {
			return device, nil
		}
	}
	return nil, nil
}
