package shm

import (
	"sync/atomic"
	"time"
)

// bell lets one side of a ring sleep until the other has news. It is a word of
// its own, and not the counter that is waited for, so that a process can also
// wake its own sleeper: to cancel, or because the other side died.
type bell struct {
	rings  atomic.Uint32
	asleep atomic.Uint32
}

const longWait = 2 * time.Millisecond

// newRingSegment returns a segment with the wakers for its two bells.
func newRingSegment() (*Segment, error) {
	s, err := New(RingSize)
	if err != nil {
		return nil, err
	}
	if s.wakers, err = newWakers(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// ring wakes the other side, at the cost of a system call only if it sleeps.
func (b *bell) ring(w waker) {
	b.rings.Add(1)
	if b.asleep.Load() != 0 {
		w.wake(&b.rings)
	}
}

// interrupt wakes this process's own sleeper, whatever the other process may
// have written over the flag.
func (b *bell) interrupt(w waker) {
	b.rings.Add(1)
	w.interrupt(&b.rings)
}

// await sleeps until ready, which must turn true before the bell rings. long says that
// it will probably take over [longWait].
func (b *bell) await(w waker, long bool, ready func() bool) {
	b.asleep.Store(1)
	for seen := b.rings.Load(); !ready(); seen = b.rings.Load() {
		w.sleep(&b.rings, seen, long)
	}
	b.asleep.Store(0)
}

// spin polls ready for up to limit, and reports whether it turned true.
func spin(limit time.Duration, ready func() bool) bool {
	const pollsPerYield = 512
	// A round takes over a microsecond. They are counted since Windows' clock may stand
	// still for 16 ms.
	for start, rounds := time.Now(), limit.Microseconds(); rounds > 0 && time.Since(start) < limit; rounds-- {
		for range pollsPerYield {
			if ready() {
				return true
			}
		}
		yield()
	}
	return false
}
