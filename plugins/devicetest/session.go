package devicetest

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// heapSize is room for the tensors and bindings of any one case. Few of its pages are used.
const heapSize = 128 << 20

// session is a device under test, with the memory of the case in hand.
type session struct {
	ctx    context.Context
	launch client.Launch
	device *client.Device
	random *rand.Rand
	// claimed has the examples that the device has claimed, in their plain form.
	claimed []recipe

	heap     *shm.Segment
	used     int
	stream   *client.Stream
	cleanups []func()
}

func newSession(ctx context.Context, launch client.Launch) (*session, error) {
	heap, err := shm.New(heapSize)
	return &session{ctx: ctx, launch: launch, heap: heap, random: rand.New(rand.NewPCG(1, 2))}, err
}

// revive makes sure of a process and a stream, whatever the last check did to them.
func (s *session) revive() (err error) {
	if s.stream != nil {
		if s.stream.Usable() {
			return nil
		}
		s.stream.Close()
		s.stream = nil
	}
	if s.device != nil && s.device.Err() != nil {
		s.device.Close()
		s.device = nil
	}
	if s.device == nil {
		if s.device, err = client.Start(s.ctx, s.launch); err != nil {
			return err
		}
		if _, err = s.device.Describe(); err != nil {
			return err
		}
	}
	if err = s.device.Attach(s.heap); err == nil {
		s.stream, err = s.device.OpenStream(abi.Normal)
	}
	return err
}

// tidy frees all that the case in hand has made.
func (s *session) tidy() {
	if s.stream != nil {
		s.stream.Drain()
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups, s.used = nil, 0
}

func (s *session) close() {
	if s.stream != nil {
		s.stream.Close()
	}
	if s.device != nil {
		s.device.Close()
	}
	s.heap.Close()
}

// share returns shared memory that is aligned for any element, and no better.
func (s *session) share(size int) abi.Region {
	offset := (s.used+abi.Alignment-1)/abi.Alignment*abi.Alignment + 8
	s.used = offset + size
	return abi.Region{Segment: s.heap.ID(), Offset: offset, Size: size, Data: s.heap.Bytes()[offset:s.used:s.used]}
}

// seal moves a tensor to a constant of its own.
func (s *session) seal(t *tensor) error {
	segment, err := shm.NewSealed(shm.NewID(), abi.Alignment+len(t.Data), func(w io.WriterAt) error {
		_, err := w.WriteAt(t.Data, abi.Alignment)
		return err
	})
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, segment.Close)
	t.space, t.region = abi.Constant, abi.Region{Segment: segment.ID(), Offset: abi.Alignment, Size: len(t.Data)}
	return s.device.Attach(segment)
}

// openStream opens a stream that lasts until tidy. Programs that it runs must be
// prepared first, so that they outlast it.
func (s *session) openStream(priority abi.Priority) (*client.Stream, error) {
	stream, err := s.device.OpenStream(priority)
	if err == nil {
		s.cleanups = append(s.cleanups, stream.Close)
	}
	return stream, err
}

// claims reports whether the device supports a call.
func (s *session) claims(c *call) (bool, error) {
	refusals, err := s.device.Refusals(job{c}.program().Nodes)
	return err == nil && refusals[0] == "", err
}

// prepare prepares a job's program, which lasts until tidy.
func (s *session) prepare(j job) (*client.ProgramHandle, error) {
	for _, t := range j.buffers() {
		if t.fixed && t.space != abi.Constant {
			if err := s.seal(t); err != nil {
				return nil, err
			}
		}
	}
	program, err := s.device.Prepare(j.program())
	if err == nil {
		s.cleanups = append(s.cleanups, program.Release)
	}
	return program, err
}

func (s *session) bind(j job, arenaSize int) abi.Region {
	words := abi.Bytes(j.binding(arenaSize))
	region := s.share(len(words))
	copy(region.Data, words)
	return region
}

func (s *session) run(stream *client.Stream, program *client.ProgramHandle, binding abi.Region) error {
	if err := stream.Submit(s.ctx, program, binding); err != nil {
		return err
	}
	return stream.Wait(s.ctx)
}
