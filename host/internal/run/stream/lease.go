package stream

import (
	"context"
	"slices"
	"sync"
	"time"
)

// idleArena is how long an unused stream keeps its arena.
const idleArena = 2 * time.Second

// Lease is a stream on loan.
type Lease[S Stream] struct {
	Stream S
	// Arena is the size of the stream's arena. A borrower that needs more takes the
	// difference from the budget and raises this. The pool refunds it.
	Arena int
	// Workspace is set by a borrower whose device keeps more for a stream than its arena, until a trim.
	Workspace bool

	pool     *Pool[S]
	level    int
	held     sync.Mutex // by the borrower, or by the pool while it trims
	returned time.Time
}

// Return ends the loan. A stream that saw an error is destroyed, which waits until
// the device has let go of it, and is never lent again.
func (l *Lease[S]) Return() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if usable := l.Stream.Usable(); usable && !p.closed {
		l.returned = time.Now()
		p.idle[l.level] = append(p.idle[l.level], l)
		if l.warm() && p.trimmer == nil {
			p.trimmer = time.AfterFunc(idleArena, p.trimStale)
		}
		l.held.Unlock()
	} else {
		p.mu.Unlock()
		l.destroy()
		p.mu.Lock()
		if !usable {
			p.stats.Destroyed++
		}
	}
	p.gate.leave(l.level)
}

// warm reports whether a trim would free anything.
func (l *Lease[S]) warm() bool { return l.Arena > 0 || l.Workspace }

// Trim gives the arena back to the OS and to the budget.
func (l *Lease[S]) Trim() {
	if l.warm() {
		l.Workspace = false
		// If this fails the stream is no longer usable, and its arena goes with it.
		_ = l.Stream.Trim(context.Background())
		l.refund()
	}
}

func (l *Lease[S]) destroy() {
	l.Stream.Close()
	l.refund()
	l.held.Unlock()
}

func (l *Lease[S]) refund() {
	if l.Arena > 0 { // an op's pool has no arenas, and no budget
		l.pool.budget.Refund(l.Arena)
		l.Arena = 0
	}
}

// TrimIdle gives back the arenas of all the idle streams.
func (p *Pool[S]) TrimIdle() { p.trim(0) }

func (p *Pool[S]) trimStale() {
	p.mu.Lock()
	p.trimmer = nil
	p.mu.Unlock()
	if p.trim(idleArena) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.trimmer == nil && !p.closed {
			p.trimmer = time.AfterFunc(idleArena/2, p.trimStale)
		}
	}
}

// trim trims the streams that have been idle for the given time, and reports whether
// any other idle one is warm.
func (p *Pool[S]) trim(age time.Duration) (more bool) {
	var stale []*Lease[S]
	p.mu.Lock()
	for _, l := range slices.Concat(p.idle[:]...) {
		if !l.held.TryLock() {
			continue
		}
		if l.warm() && time.Since(l.returned) >= age {
			stale = append(stale, l)
			continue
		}
		more = more || l.warm()
		l.held.Unlock()
	}
	p.mu.Unlock()
	for _, l := range stale {
		l.Trim()
		l.held.Unlock()
	}
	return more
}
