package exec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/report/profile"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// execution is one attempt at a stage. It holds everything that the devices may be touching.
type execution struct {
	*run
	variant *variant
	binding *jobs.Binding
	budget  *storage.Budget
	leases  []*supervisor.Lease // one for each of the stage's devices
	// places are the inputs, the results, and the arena that the stage's devices share.
	places  []*value.Tensor
	encoded *storage.Block // the jobs' bindings, as the devices read them
	begun   bool           // the budget counts this run, until End
}

// attempt runs the jobs of a stage once, and returns its outputs.
func (r *run) attempt(v *variant, binding *jobs.Binding, inputs []*value.Tensor) ([]*value.Tensor, error) {
	programs, err := v.prepared(r.ctx, make([]*client.ProgramHandle, 0, 8))
	if err != nil {
		return nil, err
	}
	x := &execution{run: r, variant: v.retain(), binding: binding, budget: v.owner.engine.Budget}
	defer x.finish()
	x.places = make([]*value.Tensor, len(inputs)+len(binding.ResultSizes)+1)
	for i, in := range inputs {
		x.places[i] = in.Clone()
	}
	if err := x.borrow(); err != nil {
		return nil, err
	}
	if err := x.allocate(x.places[len(inputs):]); err != nil {
		return nil, err
	}
	if err := x.submit(programs); err != nil {
		return nil, err
	}
	outputs := v.outputs(binding, x.places)
	for i, out := range v.Schedule.Outputs {
		if out.Place >= len(inputs) { // else it is an input, which is only to be read
			outputs[i].ClearSpareBits()
		}
	}
	return outputs, nil
}

// borrow takes streams in the order of their devices' names, so that two runs can
// never each hold what the other waits for.
func (x *execution) borrow() error {
	for _, device := range x.variant.devices {
		lease, err := device.Streams.Borrow(x.ctx, x.Priority)
		if err != nil {
			return err
		}
		lease.Stream.SetUnread(x.unread())
		x.leases = append(x.leases, lease)
	}
	return nil
}

// allocate fills the places of the results and the shared arena.
func (x *execution) allocate(places []*value.Tensor) error {
	x.useGivenPlaces()
	sizes := append(slices.Clip(x.binding.ResultSizes), x.binding.SharedSize)
	fresh := 0
	for i, size := range sizes {
		if places[i] == nil {
			fresh += storage.Footprint(size)
		}
	}
	if err := x.reserve(fresh); err != nil {
		return fmt.Errorf("the run %w", err)
	}
	for i, size := range sizes {
		if places[i] != nil {
			continue
		}
		fresh -= storage.Footprint(size)
		block, err := x.budget.Alloc(size)
		if err != nil {
			x.budget.Refund(fresh)
			return err
		}
		places[i] = &value.Tensor{DType: abi.Uint8, Dims: sizes[i : i+1], Block: block}
	}
	return nil
}

// useGivenPlaces has results written where the caller wants them, if they fit.
func (x *execution) useGivenPlaces() {
	if x.variant.Stage.Next != nil {
		return
	}
	for i, into := range x.into {
		index, isTensor := x.variant.Stage.Results[i].(lower.Output)
		if !isTensor || into == nil {
			continue
		}
		out := x.variant.Schedule.Outputs[index]
		if x.places[out.Place] == nil && out.DType == into.DType && slices.Equal(x.binding.OutputDims[index], into.Dims) {
			x.places[out.Place] = into.Clone()
			x.places[out.Place].Strings = nil
		}
	}
}

// reserve takes from the budget, all at once, the bytes that allocate is about to need
// and whatever the streams' arenas must grow by.
func (x *execution) reserve(fresh int) error {
	growth, whole := 0, 0
	for i, lease := range x.leases {
		growth += max(x.binding.ArenaSizes[i]-lease.Arena, 0)
		whole += x.binding.ArenaSizes[i]
	}
	x.need = max(x.need, fresh+whole)
	if !x.budget.TryBegin(fresh + growth) {
		for _, lease := range x.leases {
			lease.Trim() // runs that waited with their arenas could block each other for good
		}
		if err := x.budget.Begin(x.ctx, fresh+whole); err != nil {
			return err
		}
	}
	x.begun = true
	for i, lease := range x.leases {
		lease.Arena = max(lease.Arena, x.binding.ArenaSizes[i])
		lease.Workspace = lease.Stream.Device().MemoryBytes() > 0
	}
	return nil
}

// submit queues the jobs, and waits wherever the device changes and at the end.
func (x *execution) submit(programs []*client.ProgramHandle) (err error) {
	record, size := profile.Of(x.ctx), 8*x.binding.Words
	if record != nil {
		size += timingRoom(x.variant.Schedule)
	}
	if x.encoded, err = storage.Alloc(size); err != nil {
		return err
	}
	words, region := abi.Elements[int64](x.encoded.Bytes()), x.encoded.Region()
	var busy *client.Stream
	for i, job := range x.variant.Schedule.Jobs {
		if programs[i] == nil {
			continue
		}
		stream := x.leases[job.DeviceIndex].Stream
		if busy != nil && busy != stream {
			if err := busy.Wait(x.ctx); err != nil {
				return err
			}
		}
		supplied, err := x.attach(make([]abi.Region, 0, 16), stream.Device(), programs[i], job)
		if err != nil {
			return err
		}
		n := x.variant.Schedule.Encode(words, x.binding, i, supplied)
		region.Size = 8 * n
		if record != nil {
			err = x.runTimed(record, stream, programs[i], job, region)
		} else {
			err = stream.Submit(x.ctx, programs[i], region)
		}
		if err != nil {
			return err
		}
		words, region.Offset, busy = words[n:], region.Offset+region.Size, stream
	}
	return busy.Wait(x.ctx)
}

// attach makes sure that a process can reach a job's places, and appends their regions.
func (x *execution) attach(regions []abi.Region, process *client.Device, program *client.ProgramHandle, job *jobs.Job) ([]abi.Region, error) {
	if program.Device() != process { // one of the two has died since the other began
		return nil, cmp.Or(program.Device().Err(), process.Err())
	}
	for _, s := range job.Supplied {
		region, err := regionOn(process, x.places[s.Place])
		if err != nil {
			return nil, err
		}
		regions = append(regions, region)
	}
	return regions, process.Attach(x.encoded.Segment())
}

// unread is [Options.Unread] if the ring can say it, which is if one job does all and ends with the only result.
func (x *execution) unread() int {
	s := x.variant.Schedule
	if x.Unread > 0 && x.variant.Stage.Next == nil && len(s.Jobs) == 1 && len(s.Outputs) == 1 && s.Jobs[0].EndsWith(s.Outputs[0].Place) {
		return x.Unread
	}
	return 0
}

// finish lets go of everything, but only once the devices have. A cancelled run
// returns at once, and leaves that wait to another goroutine, unless it writes to a
// state: its caller may give those pages to another sequence.
func (x *execution) finish() {
	busy := slices.ContainsFunc(x.leases, func(l *supervisor.Lease) bool { return !l.Stream.Idle() })
	if busy && len(x.variant.Schedule.Updated) == 0 {
		go x.release()
	} else {
		x.release()
	}
}

func (x *execution) release() {
	for _, lease := range x.leases {
		lease.Stream.Drain()
		lease.Return()
	}
	releaseAll(x.places)
	if x.encoded != nil {
		x.encoded.Release()
	}
	if x.begun {
		x.budget.End()
	}
	x.variant.release()
}
