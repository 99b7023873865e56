package workers

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/plugins"
)

const (
	// turn is how long a job keeps its worker while another of its priority waits.
	turn = 4 * time.Millisecond
	// heartbeat is how often a job that is held up looks at its monitor.
	heartbeat = 10 * time.Millisecond
)

// Team runs one stream's jobs. Its methods are for that stream's goroutine, the leader.
type Team struct {
	pool    *Pool
	level   int
	granted chan *Worker
	timer   *time.Timer

	monitor plugins.Monitor
	worker  *Worker
	// contested is when the leader first saw an equal waiting, or zero.
	contested time.Time
	// quietUntil, unless it is zero, is when the job may start to wake helpers.
	quietUntil time.Time

	loop
}

// NewTeam makes a team of a priority from [abi.Low] to [abi.High].
func (p *Pool) NewTeam(priority abi.Priority) *Team {
	t := &Team{pool: p, level: int(priority - abi.Low), granted: make(chan *Worker, 1), timer: time.NewTimer(heartbeat)}
	t.timer.Stop()
	p.update(func() { p.highest.Store(max(p.highest.Load(), int32(t.level))) })
	t.shares, t.drained = make([]share, len(p.workers)), make(chan struct{}, 1)
	return t
}

// Begin starts a job and waits for a worker. End must follow, even if it fails.
func (t *Team) Begin(monitor plugins.Monitor) error {
	t.monitor, t.quietUntil = monitor, time.Time{}
	t.pool.update(func() {
		t.pool.jobs[t.level]++
		if t.pool.hasJobBelow(t.level) {
			t.pool.urgent.Add(1)
		}
		t.queue()
	})
	return t.await()
}

// WakeNoneUntil keeps the job from waking helpers before a time. Those that are awake still help.
func (t *Team) WakeNoneUntil(when time.Time) { t.quietUntil = when }

// End ends the job.
func (t *Team) End() {
	p := t.pool
	p.update(func() {
		p.jobs[t.level]--
		if t.level >= p.lingering && p.hasJobBelow(t.level) {
			p.lingering = t.level
			p.graceOver.Reset(grace)
		}
		if t.worker != nil {
			p.release(t.worker)
		} else if place := slices.Index(p.waiting[t.level], t); place >= 0 {
			p.waiting[t.level] = slices.Delete(p.waiting[t.level], place, place+1)
		} else { // granted just as the job was cancelled
			p.release(<-t.granted)
		}
	})
	t.worker, t.monitor = nil, nil
}

// Worker returns the one that the leader holds until its next checkpoint.
func (t *Team) Worker() *Worker { return t.worker }

// Checkpoint reports progress and gives way to other jobs. If it fails, the job is over.
func (t *Team) Checkpoint() error {
	if t.monitor.Cancelled() {
		return plugins.ErrCancelled
	}
	t.monitor.Advance()
	if !t.outranked() {
		t.offerCore(t.worker)
	}
	if !t.outranked() && !t.turnIsOver() {
		return nil
	}
	t.pool.update(func() {
		t.pool.release(t.worker)
		t.queue()
	})
	t.worker = nil
	return t.await()
}

// Alone runs Go code that may take long and has no checkpoints, and meanwhile lets
// the host know that the job is alive.
func (t *Team) Alone(f func() error) error {
	finished := make(chan struct{})
	defer func() { finished <- struct{}{} }()
	go func() {
		for {
			select {
			case <-finished:
				return
			case <-time.After(heartbeat):
				t.monitor.Advance()
			}
		}
	}()
	return f()
}

func (t *Team) outranked() bool { return int(t.pool.top.Load()) > t.level }

func (t *Team) turnIsOver() bool {
	switch {
	case !t.pool.wanted.Load():
		t.contested = time.Time{}
		return false
	case t.contested.IsZero():
		t.contested = time.Now()
	}
	return time.Since(t.contested) > turn
}

func (t *Team) queue() { t.pool.waiting[t.level] = append(t.pool.waiting[t.level], t) }

// await sleeps until the team has a worker.
func (t *Team) await() error {
	select {
	case t.worker = <-t.granted:
	default:
		defer t.timer.Stop()
	}
	for t.worker == nil {
		t.timer.Reset(heartbeat)
		select {
		case t.worker = <-t.granted:
		case <-t.timer.C:
			if t.monitor.Cancelled() {
				return plugins.ErrCancelled
			}
			t.monitor.Advance() // waiting is not being frozen
		}
	}
	t.contested, t.worker.Previous = time.Time{}, -1
	t.worker.leader.Store(t)
	if t.isOpen() {
		t.pool.posted.Add(1)
	}
	return nil
}
