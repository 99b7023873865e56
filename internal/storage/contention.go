package storage

import (
	"context"
	"errors"
	"math"
	"time"
)

// everyRun is the weight that shuts out all other runs, which weigh 1.
const everyRun = math.MaxInt32

// standstill is how long runs may make no use of the budget while a load waits for them to
// end. They may be compiling, but they may also be waiting for that very load.
const standstill = 10 * time.Second

// errYield has a run let go of all that it holds. It never leaves Arbitrate.
var errYield = errors.New("must make way for other runs")

// standing is how the holder of a context stands to the runs of a budget.
type standing int

const (
	// outside is for what is no part of a run, such as a load.
	outside standing = iota
	// inCompany is for a run that others may be waiting for.
	inCompany
	// alone is for whatever has waited until no run holds anything that it could wait for.
	alone
)

type standingKey struct{}

func standingOf(ctx context.Context) standing {
	s, _ := ctx.Value(standingKey{}).(standing)
	return s
}

func (s standing) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, standingKey{}, s)
}

// Arbitrate calls run, which may take memory in steps and wait for more while it holds
// some. Several such runs can fill the budget so that none goes on, though each would
// fit. One that finds itself so stuck fails, and is called again with no other beside it.
func (b *Budget) Arbitrate(ctx context.Context, run func(context.Context) error) error {
	if b == nil {
		return run(ctx)
	}
	err := b.admit(inCompany.in(ctx), 1, run)
	if errors.Is(err, errYield) {
		return b.admit(alone.in(ctx), everyRun, func(ctx context.Context) error { return b.judge(run(ctx)) })
	}
	return err
}

// judge is given the error of a lone run that has let go of all that it held. It notes
// whether the run stood in its own way.
func (b *Budget) judge(err error) error {
	if e, ok := errors.AsType[*LimitError](err); ok && e.passing {
		b.mu.Lock()
		defer b.mu.Unlock()
		heldByOthers := b.used - b.fixed
		e.passing = e.Need+e.InUse-heldByOthers <= e.Limit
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

// beginAfterRuns is Begin for an outsider that has had to yield. The runs that are between
// two steps go on to their end, and no other starts.
func (b *Budget) beginAfterRuns(ctx context.Context, size int) error {
	patience, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		b.awaitStandstill(patience)
		giveUp()
	}()
	if b.runs.Acquire(patience, everyRun) == nil {
		defer b.runs.Release(everyRun)
	}
	return b.Begin(alone.in(ctx), size)
}

func (b *Budget) awaitStandstill(ctx context.Context) {
	for seen := -1; ; {
		b.mu.Lock()
		ended, idle := b.ended, b.running == 0
		b.mu.Unlock()
		if idle && ended == seen {
			return
		}
		select {
		case <-time.After(standstill):
			seen = ended
		case <-ctx.Done():
			return
		}
	}
}
