// Package workers runs a kernel's tasks in parallel, on a fixed number of workers that a
// device's streams share.
//
// A thread computes only while it holds a worker. A stream's goroutine holds one for the
// length of a job and leads it. The other workers go to helper goroutines, which join the
// leaders' loops. Only jobs of the highest priority present get workers.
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

	// spinTime is how long a thread spins before it sleeps. It covers the gap between
	// kernels, and the last task of a loop.
	spinTime = 300 * time.Microsecond
	// grace is how long lower priorities stay paused after a job, so that its caller
	// finds a free core to take the answer on.
	grace = 300 * time.Microsecond
)

// Worker is one thread's share of the CPU. Goroutines hold it in turn.
type Worker struct {
	// Index tells the workers apart, so that each can have its own scratch.
	Index int
	// Previous is the task of the same loop that last ran here, or −1. Whatever that
	// task left in the worker's scratch is still there.
	Previous int
	// Next is the task that it will take after the one at hand, if it is not robbed, or −1.
	Next int

	leader    atomic.Pointer[Team] // nil unless a leader holds it
	bell      *bell                // gives the worker to its helper
	restUntil time.Time            // see offerCore
	_         cacheLine
}

// cacheLine keeps apart what different cores write.
type cacheLine [128]byte

// Pool is the workers, and a sleeping helper for each.
type Pool struct {
	workers []*Worker
	pause   func()
	closed  atomic.Bool
	stopped sync.WaitGroup

	mutex   sync.Mutex
	free    []*Worker
	jobs    [levels]int
	waiting [levels][]*Team
	// lingering is the level of a job that has just ended, until graceOver fires.
	lingering int
	graceOver *time.Timer

	// These summarise the above, for those who check between tasks.
	top       atomic.Int32 // the highest level that has a job, or is lingering
	active    atomic.Bool  // whether that level has a job
	wanted    atomic.Bool  // whether a job of that level waits for a worker
	available atomic.Int32
	helping   atomic.Int32

	highest    atomic.Int32  // the highest level that has ever had a stream
	straggling atomic.Bool   // whether a job below the top level has yet to give up its worker
	urgent     atomic.Uint64 // counts the jobs that have begun above another

	_      cacheLine
	posted atomic.Uint64 // changes when there is a new loop to join
	_      cacheLine
}

// NewPool makes a pool. Spinning threads call pause.
func NewPool(size int, pause func()) *Pool {
	p := &Pool{pause: pause, lingering: idle}
	p.graceOver = time.AfterFunc(grace, func() { p.update(func() { p.lingering = idle }) })
	for i := range size {
		worker := &Worker{Index: i, bell: newBell()}
		p.workers = append(p.workers, worker)
		p.stopped.Go(func() {
			for worker.bell.wait(); !p.closed.Load(); worker.bell.wait() {
				p.help(worker)
				p.update(func() {
					p.helping.Add(-1)
					p.release(worker)
				})
			}
		})
	}
	p.update(func() { p.free = slices.Clone(p.workers) })
	return p
}

// Close stops the helpers. No job may be running.
func (p *Pool) Close() {
	for p.helping.Load() > 0 { // until each has answered its last ring
		time.Sleep(spinTime)
	}
	p.closed.Store(true)
	for _, worker := range p.workers {
		worker.bell.ring()
	}
	p.stopped.Wait()
}

// update makes a change, and then hands the free workers to the jobs that wait.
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
	p.available.Store(int32(len(p.free)))
	p.straggling.Store(p.hasJobBelow(top) && slices.ContainsFunc(p.workers, func(worker *Worker) bool {
		leader := worker.leader.Load()
		return leader != nil && leader.level < top
	}))
}

func (p *Pool) hasJobBelow(level int) bool {
	return level != idle && slices.ContainsFunc(p.jobs[:level], func(n int) bool { return n > 0 })
}

func (p *Pool) take() *Worker {
	worker := p.free[0]
	p.free = slices.Delete(p.free, 0, 1)
	return worker
}

func (p *Pool) release(worker *Worker) {
	worker.leader.Store(nil)
	p.free = append(p.free, worker)
}

// recruit wakes a helper, if there is a worker for one and there are not yet enough.
// Helpers recruit too, so their number doubles with each round of wake-ups.
func (p *Pool) recruit(enough int) {
	if p.available.Load() == 0 || int(p.helping.Load()) >= enough {
		return
	}
	var worker *Worker
	p.update(func() {
		if len(p.free) > 0 {
			p.helping.Add(1)
			worker = p.take()
		}
	})
	if worker != nil {
		worker.bell.ring()
	}
}

// help joins loops until the worker is wanted or there is nothing to do. It leaves as
// soon as the last job ends, since the host then needs a core.
func (p *Pool) help(worker *Worker) {
	seen, since := p.posted.Load()-1, time.Now()
	for !p.wanted.Load() && p.active.Load() {
		posted := p.posted.Load()
		if posted == seen {
			if time.Since(since) > spinTime {
				return
			}
			p.pause()
			continue
		}
		seen = posted
		for i := range p.workers {
			if team := p.workers[(worker.Index+i)%len(p.workers)].leader.Load(); team != nil {
				team.assist(worker)
			}
		}
		since = time.Now()
	}
}
