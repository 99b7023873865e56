package shm

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

// A caller in a loop comes back within this time, and then pays for no wake-up.
const deviceSpin = 50 * time.Microsecond

// Executor is the device's end of a ring.
type Executor struct {
	ring    *ring
	waker   waker
	stopped atomic.Bool
}

// NewExecutor returns the device's end of the ring in a segment.
func NewExecutor(s *Segment) (*Executor, error) {
	r, err := ringIn(s)
	if err != nil {
		return nil, err
	}
	return &Executor{ring: r, waker: deviceWaker(s.wakers)}, nil
}

// Serve runs commands in order until Stop. Those after a failure are completed
// unrun, since they would read what the failed one did not write.
func (e *Executor) Serve(run func(Command) error) {
	r := e.ring
	for next, failed := uint32(0), false; ; next++ {
		ready := func() bool { return r.submitted.Load() != next || e.stopped.Load() }
		if !spin(deviceSpin, ready) {
			r.toDevice.await(e.waker, false, ready)
		}
		if e.stopped.Load() {
			return
		}
		if !failed {
			if err := run(r.commands[next%RingSlots]); err != nil {
				failed = true
				r.messageLen.Store(uint32(copy(r.message[:], err.Error())))
				r.failed.Store(faultOf(err))
			}
		}
		r.completed.Store(next + 1)
		if r.submitted.Load() == next+1 { // the host waits for the last command only
			r.toHost.ring(e.waker)
		}
	}
}

func faultOf(err error) uint32 {
	if _, inData := errors.AsType[abi.DataError](err); inData {
		return dataFault
	}
	if _, short := errors.AsType[abi.MemoryError](err); short {
		return memoryFault
	}
	return deviceFault
}

// Stop cancels the running command and makes Serve return.
func (e *Executor) Stop() {
	e.stopped.Store(true)
	e.ring.cancelled.Store(1)
	e.ring.toDevice.interrupt(e.waker)
}

// Cancelled reports whether the running command should be given up.
func (e *Executor) Cancelled() bool { return e.ring.cancelled.Load() != 0 }

// Timed reports whether the host wants the running command's timings.
func (e *Executor) Timed() bool { return e.ring.timed.Load() != 0 }

// Discards changes when the host has discarded pages of any segment. Pages that a driver
// pinned before then may no longer be the host's.
func (e *Executor) Discards() uint64 { return e.ring.discards.Load() }

// Unread is how many bytes at the end of the running command's last output the host will not read.
func (e *Executor) Unread() int { return int(min(e.ring.unread.Load(), abi.MaxElements)) }

// Advance records that the running command is making progress.
func (e *Executor) Advance() { e.ring.progress.Add(1) }
