package storage

import (
	"context"
	"errors"
	"math"
	"time"
)

// everyRun is the weight that shuts out all other runs, which weigh 1.
const everyRun = math.MaxInt32

// stallTimeout is how long runs may make no use of the budget while a load waits for them to
// end. They may be compiling, but they may also be waiting for that very load.
const stallTimeout = 10 * time.Second

// errYield has a run let go of all that it holds. It never leaves Arbitrate.
var errYield = errors.New("must make way for other runs")

// waitMode says what a caller does when the budget is full, and no run is computing
// that could free some of it.
type waitMode int

const (
	// outsideRun, the mode of a load, waits until the runs under way have ended.
	outsideRun waitMode = iota
	// concurrent, the mode of a run at first, frees all that it holds and starts over.
	concurrent
	// exclusive has no run beside it. It waits briefly for callers to release outputs, then fails.
	exclusive
)

type waitModeKey struct{}

func waitModeOf(ctx context.Context) waitMode {
	mode, _ := ctx.Value(waitModeKey{}).(waitMode)
	return mode
}

func (mode waitMode) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, waitModeKey{}, mode)
}

// WithoutYielding is for a caller inside a run that cannot start over. It waits only for the
// runs that are computing.
func WithoutYielding(ctx context.Context) context.Context { return exclusive.in(ctx) }

// Arbitrate calls run, which may wait for memory while it holds some. Several such runs can
// deadlock, though each would fit. The one that finds the deadlock frees what it holds, and
// is called again alone.
func (b *Budget) Arbitrate(ctx context.Context, run func(context.Context) error) error {
	err := b.admit(concurrent.in(ctx), 1, run)
	if errors.Is(err, errYield) {
		return b.admit(exclusive.in(ctx), everyRun, func(ctx context.Context) error { return b.classify(run(ctx)) })
	}
	return err
}

// StepAside calls wait within a run of [Budget.Arbitrate], as if that run had ended. A run that
// waits for other runs must do so, or none of them could ever be the only one.
func (b *Budget) StepAside(ctx context.Context, wait func() error) error {
	weight := map[waitMode]int64{concurrent: 1, exclusive: everyRun}[waitModeOf(ctx)]
	if b == nil || weight == 0 {
		return wait()
	}
	b.runs.Release(weight)
	defer func() { _ = b.runs.Acquire(context.Background(), weight) }() // It fails only with its context.
	return wait()
}

// Outside returns the context of a run as that of a caller that is in none.
func Outside(ctx context.Context) context.Context { return outsideRun.in(ctx) }

// classify takes the error of an exclusive run that has freed all that it held. A lack of
// memory is temporary only if the run would fit once others release their outputs.
func (b *Budget) classify(err error) error {
	if e, ok := errors.AsType[*LimitError](err); ok && e.temporary {
		b.mu.Lock()
		defer b.mu.Unlock()
		heldByOthers := b.used - b.fixed
		e.temporary = e.Need+e.InUse-heldByOthers <= e.Limit
	}
	return err
}

func (b *Budget) admit(ctx context.Context, weight int64, run func(context.Context) error) error {
	if b.runs.Acquire(ctx, weight) != nil {
		return context.Cause(ctx)
	}
	defer b.runs.Release(weight)
	return run(ctx)
}

// beginAfterRuns is Begin for a caller in the mode outsideRun. It lets the runs that are
// under way end, and no other start.
func (b *Budget) beginAfterRuns(ctx context.Context, size int) error {
	timeout, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		b.awaitStall(timeout)
		giveUp()
	}()
	if b.runs.Acquire(timeout, everyRun) == nil {
		defer b.runs.Release(everyRun)
	}
	return b.Begin(exclusive.in(ctx), size)
}

func (b *Budget) awaitStall(ctx context.Context) {
	for seen := -1; ; {
		b.mu.Lock()
		ended, idle := b.ended, b.running == 0
		b.mu.Unlock()
		if idle && ended == seen {
			return
		}
		select {
		case <-time.After(stallTimeout):
			seen = ended
		case <-ctx.Done():
			return
		}
	}
}
