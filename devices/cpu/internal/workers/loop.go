package workers

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Work is a set of tasks that can run in any order. A task should take from a few
// microseconds to a few hundred.
type Work interface {
	Do(task int, worker *Worker)
}

// Func is a function as [Work].
type Func func(task int, worker *Worker)

// Do calls f.
func (f Func) Do(task int, worker *Worker) { f(task, worker) }

// loop is the work that a team is doing.
type loop struct {
	work   Work
	count  int
	shares []share
	// gate counts the helpers inside, below its two flags.
	gate    atomic.Int32
	drained chan struct{}
	failure atomic.Pointer[error]
}

const (
	open   = 1 << 30 // helpers may take tasks
	asleep = 1 << 29 // the last helper to leave must wake the leader
)

// share is a range of tasks. A worker works through its own from the front, so that
// it can fetch ahead and reuse what it has cached, and then robs others from the back.
type share struct {
	bounds atomic.Uint64 // first<<32 | end
	_      cacheLine
}

// claim returns a task, and the next on the same side or −1.
func (s *share) claim(own bool) (task, next int, ok bool) {
	for {
		bounds := s.bounds.Load()
		first, end := int(bounds>>32), int(bounds&(1<<32-1))
		task, next, rest := end-1, end-2, bounds-1
		if own {
			task, next, rest = first, first+1, bounds+1<<32
		}
		if first+1 >= end {
			next = -1
		}
		if first >= end || s.bounds.CompareAndSwap(bounds, rest) {
			return task, next, first < end
		}
	}
}

func (l *loop) claim(worker *Worker) (task int, ok bool) {
	for i := range l.shares {
		if task, worker.Next, ok = l.shares[(worker.Index+i)%len(l.shares)].claim(i == 0); ok {
			break
		}
	}
	return task, ok
}

func (l *loop) isOpen() bool { return l.gate.Load()&open != 0 }

// For does the tasks from 0 up to count, with any help that it can get. When it
// returns, with an error or without, none is running.
func (t *Team) For(count int, work Work) error {
	t.work, t.count, t.worker.Previous = work, count, -1
	var err error
	if count > 1 && len(t.shares) > 1 {
		err = t.lead()
	} else {
		for task := 0; task < count && err == nil; task++ {
			if t.worker.Next = task + 1; task+1 == count {
				t.worker.Next = -1
			}
			if !t.do(task, t.worker) {
				break
			}
			err = t.Checkpoint()
		}
	}
	if failure := t.failure.Load(); failure != nil {
		t.failure.Store(nil)
		return *failure
	}
	return err
}

func (t *Team) lead() error {
	for i := range t.shares {
		first, end := t.count*i/len(t.shares), t.count*(i+1)/len(t.shares)
		t.shares[i].bounds.Store(uint64(first)<<32 | uint64(end))
	}
	t.gate.Store(open)
	defer t.drain()
	t.pool.posted.Add(1)
	for t.isOpen() {
		task, ok := t.claim(t.worker)
		if !ok {
			break
		}
		if t.quietUntil.IsZero() || time.Until(t.quietUntil) < 0 {
			t.pool.recruit(t.count - 1)
		}
		t.do(task, t.worker)
		if err := t.Checkpoint(); err != nil {
			return err
		}
	}
	return nil
}

// do runs a task and reports whether it went well. If not, the loop closes.
func (l *loop) do(task int, worker *Worker) (ok bool) {
	defer func() {
		if !ok {
			err := fmt.Errorf("a kernel panicked: %v", recover())
			l.failure.CompareAndSwap(nil, &err)
			l.gate.And(^open)
		}
	}()
	l.work.Do(task, worker)
	worker.Previous = task
	return true
}

// drain closes the loop and waits for the helpers to leave it.
func (t *Team) drain() {
	t.gate.And(^open)
	for since := time.Now(); t.gate.Load() != 0; t.pool.pause() {
		if time.Since(since) > spinTime {
			if t.gate.Or(asleep) != 0 {
				<-t.drained
			}
			return
		}
	}
}

// assist has a helper work in the team's loop, if it has one open.
func (t *Team) assist(worker *Worker) {
	for gate := t.gate.Load(); gate&open == 0 || !t.gate.CompareAndSwap(gate, gate+1); gate = t.gate.Load() {
		if gate&open == 0 {
			return
		}
	}
	worker.Previous = -1
	for t.isOpen() && !t.outranked() && !t.pool.wanted.Load() {
		task, ok := t.claim(worker)
		if !ok {
			break
		}
		t.pool.recruit(t.count - 1)
		t.do(task, worker)
		t.offerCore(worker)
	}
	if t.gate.Add(-1) == asleep {
		t.drained <- struct{}{}
	}
}
