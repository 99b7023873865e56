package plugins

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// stream turns the commands of one ring into jobs.
type stream struct {
	service *service
	ring    *shm.Executor
	device  Stream
	job     Job
	closed  chan error
}

// startStream opens a stream on a thread of its own, since drivers such as
// CUDA's keep their state by thread.
func (s *service) startStream(segment *shm.Segment, priority abi.Priority) (*stream, error) {
	ring, err := shm.NewExecutor(segment)
	if err != nil {
		return nil, err
	}
	st := &stream{service: s, ring: ring, job: Job{Monitor: ring}, closed: make(chan error, 1)}
	opened := make(chan error)
	go func() {
		runtime.LockOSThread()
		device, err := s.device.OpenStream(priority)
		st.device = device
		opened <- err
		if err == nil {
			ring.Serve(st.run)
			st.closed <- device.Close()
		}
	}()
	return st, <-opened
}

func (st *stream) stop() error {
	st.ring.Stop()
	return <-st.closed
}

func (st *stream) run(command shm.Command) error {
	if command.Program == 0 {
		st.device.Trim()
		return nil
	}
	if st.ring.Cancelled() {
		return ErrCancelled
	}
	program, ok := st.service.programs.get(command.Program)
	if !ok {
		return fmt.Errorf("program %d is not prepared", command.Program)
	}
	locate := st.service.segments.locate
	words, err := locate(abi.Region{Segment: command.Segment, Offset: int(command.Offset), Size: int(command.Size)})
	if err != nil {
		return fmt.Errorf("the binding: %w", err)
	}
	binding := program.borrowBinding()
	defer program.returnBinding(binding)
	if err := binding.Decode(abi.Elements[int64](words), program.locate); err != nil {
		return err
	}
	st.job.Program, st.job.Binding, st.job.Timings, st.job.Discards = program.Program, binding, nil, st.ring.Discards()
	st.job.Unread = st.ring.Unread()
	if st.ring.Timed() {
		room, err := locate(abi.Region{Segment: command.Segment, Offset: int(command.Offset + command.Size), Size: protocol.TimingSize * len(binding.Calls)})
		if err != nil {
			return fmt.Errorf("the timings: %w", err)
		}
		st.job.Timings = protocol.Timings(room)
	}
	return st.device.Run(&st.job)
}

// prepared is a program with spare bindings, so that a warm run allocates none.
type prepared struct {
	Program
	source *abi.Program
	// locate finds the bytes of a buffer, and none for a resident, or a constant that is held only as packs.
	locate func(abi.Region) ([]byte, error)

	mu    sync.Mutex
	spare []*abi.Binding
}

func (p *prepared) borrowBinding() *abi.Binding {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return abi.NewBinding(p.source)
	}
	binding := p.spare[last]
	p.spare = p.spare[:last]
	return binding
}

func (p *prepared) returnBinding(binding *abi.Binding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, binding)
}
