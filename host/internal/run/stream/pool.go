// Package stream is the pool of one device's streams. Package exec asks with a priority, and
// gets a lease on a stream and its arena.
package stream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ErrClosed is what borrowing from a closed pool gives.
var ErrClosed = errors.New("the host or the model is closed")

// Stream is what a pool needs of a stream.
type Stream interface {
	// Usable is false once the stream has seen an error.
	Usable() bool
	// Trim gives the stream's arena back.
	Trim(context.Context) error
	// Close returns when the device has let go of the stream.
	Close()
}

// Pool makes streams on demand, and keeps them by priority. It is safe for
// concurrent use.
type Pool[S Stream] struct {
	// Interchangeable, set before first use, is for streams that serve any priority.
	Interchangeable bool

	open   func(context.Context, abi.Priority) (S, error)
	budget *storage.Budget

	mu      sync.Mutex
	gate    gate
	idle    [levels][]*Lease[S] // the latest to return is last, so its arena is warm
	closed  bool
	trimmer *time.Timer // nil unless an idle stream is warm
	stats   Stats
}

// Stats counts what a pool has and has done.
type Stats struct {
	// Bound is the most streams that can exist, and Lent and Idle are those that do.
	Bound, Lent, Idle int
	// Opened counts the streams ever made, and Destroyed those that saw an error.
	Opened, Destroyed int
	// Waiting is how many runs wait for a stream now. Waits is how many ever have,
	// and Waited for how long in all.
	Waiting, Waits int
	Waited         time.Duration
}

// NewPool returns a pool of at most bound streams, whose arenas count against a budget.
func NewPool[S Stream](bound int, budget *storage.Budget, open func(context.Context, abi.Priority) (S, error)) *Pool[S] {
	return &Pool[S]{open: open, budget: budget, gate: gate{bound: bound}}
}

// Borrow returns a stream of the given priority, waiting until one may be had.
func (p *Pool[S]) Borrow(ctx context.Context, priority abi.Priority) (*Lease[S], error) {
	level := levelOf(priority)
	if err := p.enter(ctx, level); err != nil {
		return nil, err
	}
	for l := p.takeIdle(level); l != nil; l = p.takeIdle(level) {
		l.held.Lock() // waits out a trim
		if (l.level == level || p.Interchangeable) && l.Stream.Usable() {
			l.level = level
			return l, nil
		}
		l.destroy()
	}
	s, err := p.open(ctx, priority)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.gate.leave(level)
		return nil, err
	}
	p.stats.Opened++
	l := &Lease[S]{Stream: s, pool: p, level: level}
	l.held.Lock()
	return l, nil
}

func (p *Pool[S]) enter(ctx context.Context, level int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	admitted := p.gate.enter(level)
	if admitted == nil {
		return nil
	}
	p.stats.Waits++
	start := time.Now()
	p.mu.Unlock()
	select {
	case <-admitted:
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.stats.Waited += time.Since(start)
	switch {
	case p.gate.withdraw(level, admitted):
		return context.Cause(ctx)
	case p.closed:
		p.gate.leave(level)
		return ErrClosed
	}
	return nil
}

// takeIdle returns an idle stream of the level. Failing that it returns one of another
// level, if that would serve, or must make way because a new one would exceed the bound.
func (p *Pool[S]) takeIdle(level int) *Lease[S] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[level]) == 0 {
		if idle := p.idleCount(); idle == 0 || !p.Interchangeable && p.gate.lent()+idle <= p.gate.bound {
			return nil
		}
		level = slices.IndexFunc(p.idle[:], func(list []*Lease[S]) bool { return len(list) > 0 })
	}
	last := len(p.idle[level]) - 1
	l := p.idle[level][last]
	p.idle[level] = slices.Delete(p.idle[level], last, last+1)
	return l
}

func (p *Pool[S]) idleCount() int { return len(p.idle[0]) + len(p.idle[1]) + len(p.idle[2]) }

// DropUnusable destroys the idle streams whose process has died, which refunds their arenas.
func (p *Pool[S]) DropUnusable() { p.drop(func(s S) bool { return !s.Usable() }) }

// DropIdle destroys the idle streams, which frees all that the device holds for them.
func (p *Pool[S]) DropIdle() { p.drop(func(S) bool { return true }) }

func (p *Pool[S]) drop(chosen func(S) bool) {
	var dead []*Lease[S]
	p.mu.Lock()
	for level := range p.idle {
		p.idle[level] = slices.DeleteFunc(p.idle[level], func(l *Lease[S]) bool {
			if !l.held.TryLock() {
				return false // the trim that holds it refunds its arena
			}
			if !chosen(l.Stream) {
				l.held.Unlock()
				return false
			}
			dead = append(dead, l)
			return true
		})
	}
	p.mu.Unlock()
	for _, l := range dead {
		l.destroy()
	}
}

// Stats returns the pool's counts.
func (p *Pool[S]) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Bound, s.Lent, s.Idle, s.Waiting = p.gate.bound, p.gate.lent(), p.idleCount(), p.gate.waiting()
	return s
}

// Close destroys the idle streams now, and the others as they return. Those who
// wait for a stream fail then.
func (p *Pool[S]) Close() {
	p.mu.Lock()
	idle := slices.Concat(p.idle[:]...)
	p.idle, p.closed = [levels][]*Lease[S]{}, true
	if p.trimmer != nil {
		p.trimmer.Stop()
	}
	p.mu.Unlock()
	for _, l := range idle {
		l.held.Lock()
		l.destroy()
	}
}
