package shm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A waiting host shares cores with the kernels, so it spins only for jobs so short
// that a sleep and a wake-up, some 20 µs, would be a large part of their time.
const hostSpin = 100 * time.Microsecond

// ErrHungUp is what waiting on a ring gives after [Submitter.HangUp].
var ErrHungUp = errors.New("the device has gone")

// Failure is a device's account of a command that failed.
type Failure struct {
	// Message may be any bytes.
	Message string
	// InData is set if the device blames the values that it was given.
	InData bool
	// InMemory is set if the device had too little memory of its own.
	InMemory bool
}

func (f Failure) Error() string { return f.Message }

// Submitter is the host's end of a ring. One goroutine at a time submits and
// waits. It keeps its own count, and trusts nothing that the device can write.
type Submitter struct {
	// OmitDiscards, set before first use, is for a device that learns of discards another way.
	OmitDiscards bool

	segment   *Segment
	ring      *ring
	waker     waker
	submitted atomic.Uint32
	inFlight  int
	lastWait  time.Duration
	hungUp    atomic.Bool
	cancelled atomic.Bool
	waiting   atomic.Bool

	mu sync.Mutex // keeps other goroutines from touching a closed segment
}

// NewSubmitter makes a ring in a segment of its own.
func NewSubmitter() (*Submitter, error) {
	segment, err := newRingSegment()
	if err != nil {
		return nil, err
	}
	r, err := ringIn(segment)
	return &Submitter{segment: segment, ring: r, waker: hostWaker(segment.wakers)}, err
}

// Segment is what the device must attach to serve the ring.
func (s *Submitter) Segment() *Segment { return s.segment }

// Full reports whether the caller must Wait before it submits again.
func (s *Submitter) Full() bool { return s.inFlight == RingSlots }

// Submit queues a command.
func (s *Submitter) Submit(c Command) {
	s.ring.commands[s.submitted.Load()%RingSlots] = c
	s.inFlight++
	if !s.OmitDiscards {
		s.ring.discards.Store(discards.Load())
	}
	s.ring.submitted.Store(s.submitted.Add(1))
	s.ring.toDevice.ring(s.waker)
}

// SetTimed says whether the commands that follow should be timed. The ring must be idle.
func (s *Submitter) SetTimed(on bool) {
	var flag uint32
	if on {
		flag = 1
	}
	s.ring.timed.Store(flag)
}

// SetUnread sets [Executor.Unread] for the commands that follow. The ring must be idle.
func (s *Submitter) SetUnread(bytes int) { s.ring.unread.Store(uint64(bytes)) }

// Idle reports whether the device is known to have let go of every command.
func (s *Submitter) Idle() bool { return s.inFlight == 0 }

// Wait returns when every command has completed, with the error of the first
// that failed. If ctx ends first, commands are still in flight.
func (s *Submitter) Wait(ctx context.Context) error {
	done := false // remembered, since the device could take it back
	completed := func() bool {
		done = done || s.ring.completed.Load() == s.submitted.Load()
		return done
	}
	start := time.Now()
	if s.lastWait > 2*hostSpin || !spin(hostSpin, completed) {
		stop := context.AfterFunc(ctx, s.interrupt)
		s.waiting.Store(true)
		s.ring.toHost.await(s.waker, s.lastWait > longWait, func() bool { return completed() || s.hungUp.Load() || ctx.Err() != nil })
		s.waiting.Store(false)
		stop()
	}
	s.lastWait = time.Since(start)
	switch {
	case done:
		s.inFlight = 0
		return s.failure()
	case s.hungUp.Load():
		s.inFlight = 0
		return ErrHungUp
	}
	return context.Cause(ctx)
}

func (s *Submitter) failure() error {
	fault := s.ring.failed.Load()
	if fault == 0 {
		return nil
	}
	message := s.ring.message[:min(s.ring.messageLen.Load(), uint32(len(s.ring.message)))]
	return Failure{Message: string(message), InData: fault == dataFault, InMemory: fault == memoryFault}
}

// Cancel asks the device to give up what is in flight, and all that follows.
func (s *Submitter) Cancel() {
	s.cancelled.Store(true)
	s.ring.cancelled.Store(1)
}

// Activity is what a watchdog can see of a ring.
type Activity struct {
	// Progress changes whenever the device advances or completes a command.
	Progress        uint64
	Busy, Cancelled bool
}

// Observe reads the ring's activity. It also wakes the waiter, in case the device has
// completed its commands without doing so. Any goroutine may call it.
func (s *Submitter) Observe() Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.segment == nil {
		return Activity{}
	}
	if s.waiting.Load() {
		s.ring.toHost.interrupt(s.waker)
	}
	completed := s.ring.completed.Load()
	return Activity{
		Progress:  s.ring.progress.Load() + uint64(completed),
		Busy:      completed != s.submitted.Load(),
		Cancelled: s.cancelled.Load(),
	}
}

// HangUp ends all waiting, for a device that has been reaped. Any goroutine may call it.
func (s *Submitter) HangUp() {
	s.hungUp.Store(true)
	s.interrupt()
}

func (s *Submitter) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.segment != nil {
		s.ring.toHost.interrupt(s.waker)
	}
}

// Close frees the ring.
func (s *Submitter) Close() {
	s.mu.Lock()
	segment := s.segment
	s.segment = nil
	s.mu.Unlock()
	segment.Close()
}
