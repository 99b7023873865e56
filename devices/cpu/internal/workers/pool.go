// Package workers shares a fixed number of seats among a device's streams.
//
// Whoever computes holds a seat. A stream's own goroutine takes one for the length
// of a job and leads it, and the seats that no leader wants go to helpers, which
// join the leaders' loops. Only jobs of the highest priority present hold seats.
package workers

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	levels = int(abi.High-abi.Low) + 1
	idle   = -1 // the top level when there is no job

	// patience is how long a thread spins before it sleeps. It covers the gap between
	// kernels, and the last task of a loop.
	patience = 300 * time.Microsecond
	// grace is how long lower priorities stay paused after a job, so that its caller
	// finds a free core to take the answer on.
	grace = 300 * time.Microsecond
)

// Seat is the right to compute.
type Seat struct {
	// Index tells the seats apart, so that each can have its own scratch.
	Index int
	// Previous is the task of the same loop that last ran here, or −1. Whatever that
	// task left in the seat's scratch is still there.
	Previous int

	leader    atomic.Pointer[Team] // nil unless a leader sits here
	bell      *bell                // gives the seat to its helper
	restUntil time.Time            // see offerCore
	_         cacheLine
}

// cacheLine keeps apart what different cores write.
type cacheLine [128]byte

// Pool is the seats, and a sleeping helper for each.
type Pool struct {
	seats   []*Seat
	pause   func()
	closed  atomic.Bool
	stopped sync.WaitGroup

	mutex   sync.Mutex
	free    []*Seat
	jobs    [levels]int
	waiting [levels][]*Team
	// lingering is the level of a job that has just ended, until graceOver fires.
	lingering int
	graceOver *time.Timer

	// These summarise the above, for those who check between tasks.
	top     atomic.Int32 // the highest level that has a job, or is lingering
	active  atomic.Bool  // whether that level has a job
	wanted  atomic.Bool  // whether a job of that level waits for a seat
	vacant  atomic.Int32
	helping atomic.Int32

	highest    atomic.Int32  // the highest level that has ever had a stream
	straggling atomic.Bool   // whether a job below the top level has yet to give up its seat
	urgent     atomic.Uint64 // counts the jobs that have begun above another

	_      cacheLine
	posted atomic.Uint64 // changes when there is a new loop to join
	_      cacheLine
}

// NewPool makes a pool. Spinning threads call pause.
func NewPool(seats int, pause func()) *Pool {
	p := &Pool{pause: pause, lingering: idle}
	p.graceOver = time.AfterFunc(grace, func() { p.update(func() { p.lingering = idle }) })
	for i := range seats {
		seat := &Seat{Index: i, bell: newBell()}
		p.seats = append(p.seats, seat)
		p.stopped.Go(func() {
			for seat.bell.wait(); !p.closed.Load(); seat.bell.wait() {
				p.help(seat)
				p.update(func() {
					p.helping.Add(-1)
					p.vacate(seat)
				})
			}
		})
	}
	p.update(func() { p.free = slices.Clone(p.seats) })
	return p
}

// Close stops the helpers. No job may be running.
func (p *Pool) Close() {
	for p.helping.Load() > 0 { // until each has answered its last ring
		time.Sleep(patience)
	}
	p.closed.Store(true)
	for _, seat := range p.seats {
		seat.bell.ring()
	}
	p.stopped.Wait()
}

// update makes a change, and then seats whoever should have a seat.
func (p *Pool) update(change func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change()
	top := levels - 1
	for top > p.lingering && p.jobs[top] == 0 {
		top--
	}
	p.top.Store(int32(top))
	p.active.Store(top != idle && p.jobs[top] > 0)
	for top != idle && len(p.waiting[top]) > 0 && len(p.free) > 0 {
		p.waiting[top][0].granted <- p.take()
		p.waiting[top] = slices.Delete(p.waiting[top], 0, 1)
	}
	p.wanted.Store(top != idle && len(p.waiting[top]) > 0)
	p.vacant.Store(int32(len(p.free)))
	p.straggling.Store(p.hasJobBelow(top) && slices.ContainsFunc(p.seats, func(seat *Seat) bool {
		leader := seat.leader.Load()
		return leader != nil && leader.level < top
	}))
}

func (p *Pool) hasJobBelow(level int) bool {
	return level != idle && slices.ContainsFunc(p.jobs[:level], func(n int) bool { return n > 0 })
}

func (p *Pool) take() *Seat {
	seat := p.free[0]
	p.free = slices.Delete(p.free, 0, 1)
	return seat
}

func (p *Pool) vacate(seat *Seat) {
	seat.leader.Store(nil)
	p.free = append(p.free, seat)
}

// recruit wakes a helper, if there is a seat for one and there are not yet enough.
// Helpers recruit too, so their number doubles with each round of wake-ups.
func (p *Pool) recruit(enough int) {
	if p.vacant.Load() == 0 || int(p.helping.Load()) >= enough {
		return
	}
	var seat *Seat
	p.update(func() {
		if len(p.free) > 0 {
			p.helping.Add(1)
			seat = p.take()
		}
	})
	if seat != nil {
		seat.bell.ring()
	}
}

// help joins loops until the seat is wanted or there is nothing to do. It leaves as
// soon as the last job ends, since the host then needs a core.
func (p *Pool) help(seat *Seat) {
	seen, since := p.posted.Load()-1, time.Now()
	for !p.wanted.Load() && p.active.Load() {
		posted := p.posted.Load()
		if posted == seen {
			if time.Since(since) > patience {
				return
			}
			p.pause()
			continue
		}
		seen = posted
		for i := range p.seats {
			if team := p.seats[(seat.Index+i)%len(p.seats)].leader.Load(); team != nil {
				team.assist(seat)
			}
		}
		since = time.Now()
	}
}
