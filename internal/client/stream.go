package client

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Stream is an ordered queue of jobs on a device, for one goroutine at a time.
// Submitting and waiting make no RPC.
type Stream struct {
	device  *Device
	ring    *shm.Submitter
	unwatch func() bool
	broken  bool
	stall   stallTimer // the watchdog's
}

// OpenStream makes a stream.
func (d *Device) OpenStream(priority abi.Priority) (*Stream, error) {
	ring, err := shm.NewSubmitter()
	if err != nil {
		return nil, err
	}
	ring.OmitDiscards = d.discards.wanted.Load()
	if err = d.Attach(ring.Segment()); err == nil {
		_, err = d.rpc.OpenStream(d.life, &devicepb.Stream{Ring: uint64(ring.Segment().ID()), Priority: int32(priority)})
	}
	if err != nil {
		ring.Close()
		return nil, err
	}
	s := &Stream{device: d, ring: ring, unwatch: context.AfterFunc(d.life, ring.HangUp)}
	d.streams.Store(s, nil)
	return s, nil
}

// Device is the process that the stream belongs to.
func (s *Stream) Device() *Device { return s.device }

// Submit queues a run of a program, waiting first if the ring is full. The binding,
// and all that it points to, must stay as it is until the stream is idle.
func (s *Stream) Submit(ctx context.Context, p *ProgramHandle, binding abi.Region) error {
	return s.submit(ctx, shm.Command{Program: p.id, Segment: binding.Segment, Offset: int64(binding.Offset), Size: int64(binding.Size)})
}

// RunTimed runs a program on an idle stream, and waits for it. The device may write
// its timings to the room that must follow the binding.
func (s *Stream) RunTimed(ctx context.Context, p *ProgramHandle, binding abi.Region) error {
	s.ring.SetTimed(true)
	if err := s.Submit(ctx, p, binding); err != nil {
		return err
	}
	if err := s.Wait(ctx); err != nil {
		return err // the stream is not used again
	}
	s.ring.SetTimed(false)
	return nil
}

// SetUnread tells an idle stream that nobody will read so many bytes at the end of each job's last output.
func (s *Stream) SetUnread(bytes int) { s.ring.SetUnread(bytes) }

// Trim has the device give the stream's arena back, and waits for it.
func (s *Stream) Trim(ctx context.Context) error {
	if err := s.submit(ctx, shm.Command{}); err != nil {
		return err
	}
	return s.Wait(ctx)
}

func (s *Stream) submit(ctx context.Context, command shm.Command) error {
	if s.ring.Full() {
		if err := s.Wait(ctx); err != nil {
			return err
		}
	}
	if err := s.device.reportDiscards(); err != nil {
		return err
	}
	s.ring.Submit(command)
	return nil
}

// Wait returns when all that was submitted has completed. If ctx ends first, it
// cancels the work and returns at once, and the stream is not yet idle.
func (s *Stream) Wait(ctx context.Context) error {
	err := s.ring.Wait(ctx)
	if err == nil {
		return nil
	}
	s.broken = true
	s.ring.Cancel()
	if errors.Is(err, shm.ErrHungUp) {
		return s.device.Err()
	}
	switch failure, ok := errors.AsType[shm.Failure](err); {
	case failure.InData:
		return abi.DataError(printable(failure.Message))
	case failure.InMemory:
		return storage.DeviceLimit(printable(failure.Message))
	case ok:
		return errors.New(printable(failure.Message))
	}
	return err
}

// Idle reports whether the device has let go of every buffer of every job.
func (s *Stream) Idle() bool { return s.ring.Idle() }

// Drain cancels whatever is in flight and waits until the stream is idle.
func (s *Stream) Drain() {
	if !s.Idle() {
		s.broken = true
		s.ring.Cancel()
		_ = s.ring.Wait(context.Background()) // nobody wants the outcome
	}
}

// Usable reports whether the stream has seen no error and its process lives.
func (s *Stream) Usable() bool { return !s.broken && s.device.life.Err() == nil }

// Close destroys the stream, and returns when the device has let go of it.
func (s *Stream) Close() {
	s.Drain()
	id := &devicepb.ID{Id: uint64(s.ring.Segment().ID())}
	_, _ = s.device.rpc.CloseStream(s.device.life, id) // the stream is gone whatever the answer
	s.device.streams.Delete(s)
	s.unwatch()
	s.ring.Close()
}
