// Package schedule queues the requests for one model. It takes each request's inputs and
// priority, runs them alone or in a batch, and gives each its own outputs.
package schedule

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/batch"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// ErrFull is for a request that finds no room to wait.
var ErrFull = errors.New("the queue is full")

// Queue orders the requests for one model. It has no goroutine of its own, and needs no closing.
type Queue struct {
	Run func(context.Context, tensor.Map, ...host.RunOption) (tensor.Map, error)
	// Room is how many requests of one priority may wait. Slots is how many runs may be
	// under way at one priority or above, so lower ones never hold up a higher.
	Room, Slots int
	// Layout is nil unless requests are joined, into at most MaxRows rows.
	Layout   *batch.Layout
	MaxRows  int
	MaxDelay time.Duration
	Tally    *Tally
	Logger   *slog.Logger

	mu     sync.Mutex
	levels [3]level // the highest priority first
}

type level struct {
	waiting []*request
	running int
	// ended is when the latest run ended. timer fires when the oldest request's delay is over.
	ended time.Time
	timer *time.Timer
}

type request struct {
	ctx     context.Context
	inputs  tensor.Map
	fit     batch.Fit
	arrived time.Time
	// answer has no buffer, so outputs that are sent have been taken.
	answer chan answer
	// turn is set, in place of inputs and answer, if the caller does the work. It is closed when it may.
	turn chan struct{}
}

type answer struct {
	outputs tensor.Map
	err     error
}

// Submit takes over the inputs, and returns their outputs. If ctx ends it returns at
// once, and the work stops unless other requests share it.
func (q *Queue) Submit(ctx context.Context, inputs tensor.Map, priority host.Priority) (tensor.Map, error) {
	r := &request{ctx: ctx, inputs: inputs, fit: q.Layout.Fit(inputs), arrived: time.Now(), answer: make(chan answer)}
	l := &q.levels[slices.Index(priorities[:], priority)]
	if !q.enter(l, r) {
		inputs.Release()
		return nil, ErrFull
	}
	select {
	case a := <-r.answer:
		return a.outputs, a.err
	case <-ctx.Done():
		q.leave(l, r)
		return nil, context.Cause(ctx)
	}
}

// Do calls work in its turn, on the caller's goroutine. It is for a model that joins requests
// itself, and counts as a run of so many rows.
func (q *Queue) Do(ctx context.Context, priority host.Priority, rows int, work func() error) error {
	r := &request{fit: batch.Fit{Rows: rows}, arrived: time.Now(), turn: make(chan struct{})}
	l := &q.levels[slices.Index(priorities[:], priority)]
	if !q.enter(l, r) {
		return ErrFull
	}
	select {
	case <-r.turn:
	case <-ctx.Done():
		if q.leave(l, r) {
			return context.Cause(ctx)
		}
	}
	defer q.finish(l)
	defer watch.Step(ctx, "run")()
	start := time.Now()
	err := work()
	if err == nil {
		q.Tally.ran([]*request{r}, nil, start, Stages{Infer: time.Since(start)})
	}
	return err
}

var priorities = [...]host.Priority{host.High, host.Normal, host.Low}

func (q *Queue) enter(l *level, r *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(l.waiting) >= q.Room {
		return false
	}
	l.waiting = append(l.waiting, r)
	q.dispatch()
	return true
}

// leave reports whether the request was still waiting.
func (q *Queue) leave(l *level, r *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(l.waiting, r)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
		r.inputs.Release()
		q.dispatch()
	}
	return i >= 0
}

func (q *Queue) finish(l *level) {
	q.update(func() { l.running, l.ended = l.running-1, time.Now() })
}

// Running counts the runs that are under way.
func (q *Queue) Running() (running int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.levels {
		running += l.running
	}
	return running
}

// Waiting counts the requests that have not started.
func (q *Queue) Waiting() (waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.levels {
		waiting += len(l.waiting)
	}
	return waiting
}

// dispatch starts whatever may start. A batch that has room for more waits while the
// model is busy, which costs nothing, and otherwise for at most MaxDelay.
func (q *Queue) dispatch() {
	above := 0
	for i := range q.levels {
		l := &q.levels[i]
		for len(l.waiting) > 0 && above+l.running < q.Slots {
			group, complete := q.gather(l.waiting)
			if !complete && (l.running > 0 || q.delay(l)) {
				break
			}
			l.waiting = remove(l.waiting, group)
			l.running++
			if group[0].turn != nil {
				close(group[0].turn)
				continue
			}
			go func() {
				q.execute(group, priorities[i])
				q.finish(l)
			}()
		}
		above += l.running
	}
}

// delay reports whether the oldest request may wait longer, and if so sets a timer to dispatch
// again. Only the model's idle time counts.
// Otherwise clients that wait for their answers would stay split
// into two batches that take turns.
func (q *Queue) delay(l *level) bool {
	left := q.MaxDelay - min(time.Since(l.waiting[0].arrived), time.Since(l.ended))
	if left > 0 && l.timer == nil {
		l.timer = time.AfterFunc(left, func() { q.update(func() { l.timer = nil }) })
	}
	return left > 0
}

func (q *Queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	q.dispatch()
}

// gather returns the oldest request and those that can join it, and whether waiting
// for more is pointless.
func (q *Queue) gather(waiting []*request) (group []*request, complete bool) {
	// Padding may double the work, or add this much to each row.
	const slack = 16
	first := waiting[0].fit
	group = []*request{waiting[0]}
	rows, longest, used, seen := first.Rows, first.Length, first.Rows*first.Length, first.Rows
	for _, r := range waiting[1:] {
		if first.Key == "" || rows >= q.MaxRows {
			break
		}
		seen += r.fit.Rows
		moreRows, longer, moreUsed := rows+r.fit.Rows, max(longest, r.fit.Length), used+r.fit.Rows*r.fit.Length
		if r.fit.Key == first.Key && moreRows <= q.MaxRows && moreRows*longer <= 2*moreUsed+slack*moreRows {
			group, rows, longest, used = append(group, r), moreRows, longer, moreUsed
		}
	}
	return group, first.Key == "" || seen >= q.MaxRows || len(waiting) >= q.Room
}

// remove drops a group, which is in the order of waiting.
func remove(waiting, group []*request) []*request {
	return slices.DeleteFunc(waiting, func(r *request) bool {
		taken := len(group) > 0 && r == group[0]
		if taken {
			group = group[1:]
		}
		return taken
	})
}
