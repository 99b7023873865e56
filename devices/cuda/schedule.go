package cuda

import (
	"cmp"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
)

// maxSchedules bounds what a stream remembers, when shapes keep changing.
const maxSchedules = 64

// schedule is a program's work at one shape, with every address filled in. It is valid until the
// stream's arena or workspace moves.
type schedule struct {
	mirrors  []*mirror
	launches []kernels.Launch
	// libraryWorkspace is for cuBLASLt.
	libraryWorkspace driver.Address

	runs, lastUse int
	// graph stays 0 if the one attempt to capture it failed.
	graph    driver.GraphExec
	captured bool
}

type scheduleKey struct {
	program *program
	shapes  string
}

// scheduleFor finds or makes the schedule of a binding, and the memory that it needs.
func (s *stream) scheduleFor(p *program, binding *abi.Binding) (*schedule, error) {
	if binding.ArenaSize > s.arena.size {
		s.forget()
		if err := s.arena.grow(&s.device.memory, binding.ArenaSize, "the values of this run"); err != nil {
			return nil, err
		}
	}
	s.shapes = s.appendShapes(s.shapes[:0], binding)
	found := s.schedules[scheduleKey{p, string(abi.Bytes(s.shapes))}]
	for found == nil {
		planned, size, err := s.plan(p, binding)
		if err != nil {
			return nil, err
		}
		if size <= s.workspace.size {
			found = planned
			s.remember(scheduleKey{p, string(abi.Bytes(s.shapes))}, found)
			break
		}
		// Its size is known only once it is planned, and then it must be planned for its new place.
		s.forget()
		if err := s.workspace.grow(&s.device.memory, size, "the inputs and outputs of this run"); err != nil {
			return nil, err
		}
	}
	s.clock++
	found.runs, found.lastUse = found.runs+1, s.clock
	return found, nil
}

// appendShapes appends all of a binding but the places of the buffers that have mirrors.
func (s *stream) appendShapes(words []int64, binding *abi.Binding) []int64 {
	add := func(values ...int) {
		for _, value := range values {
			words = append(words, int64(value))
		}
	}
	for _, region := range binding.Buffers {
		if region.Segment == 0 {
			add(region.Offset)
		} else {
			add(-1, int(s.device.residents.addressOf(region)))
		}
	}
	for i := range binding.Calls {
		call := &binding.Calls[i]
		for _, views := range [][]abi.View{call.Inputs, call.Outputs} {
			for j := range views {
				add(views[j].Offset)
				add(views[j].Dims...)
				add(views[j].Strides...)
			}
		}
		add(call.Params...)
	}
	return words
}

// plan lays the workspace out as mirrors, then scratch, then cuBLASLt's part, and returns its size.
func (s *stream) plan(p *program, binding *abi.Binding) (*schedule, int, error) {
	mirrors, size := mirrorsOf(p, binding, s.workspace.address)
	origins := make([]driver.Address, len(p.buffers))
	for i, region := range binding.Buffers {
		origins[i] = cmp.Or(p.constants[i], s.device.residents.addressOf(region))
		if region.Segment == 0 {
			origins[i] = s.arena.address.Plus(region.Offset)
		}
	}
	for _, m := range mirrors {
		origins[m.buffer] = m.origin
	}
	locate := func(operand abi.Operand, view abi.View) kernels.Tensor {
		address := origins[operand.Buffer].Plus(view.DType.Size(view.Offset))
		return kernels.Tensor{Address: address, DType: view.DType, Layout: abi.Layout{Dims: view.Dims, Strides: view.Strides}}
	}

	usesLibrary := false
	planner := kernels.Planner{
		Processors: s.device.processors, Capability: s.device.capability, Precision: s.device.options.precision,
		Scratch: s.workspace.address.Plus(size), Fault: s.faultAddress,
		Library: func(shape cublas.Shape) bool {
			takes := s.multiplier.Takes(shape)
			usesLibrary = usesLibrary || takes
			return takes
		},
	}
	var inputs []kernels.Tensor
	for i := range binding.Calls {
		call := &binding.Calls[i]
		inputs = inputs[:0]
		for j, view := range call.Inputs {
			inputs = append(inputs, locate(call.Node.Inputs[j], view))
		}
		if pack := p.packed[i]; pack != nil {
			inputs[pack.First] = pack.Tensor
		}
		if err := planner.Add(i, call, inputs, locate(call.Node.Outputs[0], call.Outputs[0])); err != nil {
			return nil, 0, fmt.Errorf("%s: %w", call.Node.Label, err)
		}
	}
	size += planner.ScratchBytes
	planned := &schedule{mirrors: mirrors, launches: planner.Launches, libraryWorkspace: s.workspace.address.Plus(size)}
	if usesLibrary {
		size += cublas.WorkspaceBytes
	}
	return planned, size, nil
}

func (s *stream) remember(key scheduleKey, planned *schedule) {
	if len(s.schedules) == maxSchedules {
		oldest, lastUse := key, s.clock+1
		for candidate, other := range s.schedules {
			if other.lastUse < lastUse {
				oldest, lastUse = candidate, other.lastUse
			}
		}
		s.drop(oldest)
	}
	s.schedules[key] = planned
}

func (s *stream) drop(key scheduleKey) {
	if graph := s.schedules[key].graph; graph != 0 {
		warn(s.api.GraphExecDestroy(graph))
	}
	delete(s.schedules, key)
}

func (s *stream) forget() {
	for key := range s.schedules {
		s.drop(key)
	}
}
