package storage

import (
	"context"
	"errors"
	"math"
)

// everyRun is the weight that shuts out all other runs, which weigh 1.
const everyRun = math.MaxInt32

// errYield has a run let go of all that it holds. It never leaves Arbitrate.
var errYield = errors.New("must make way for other runs")

// inCompany is in the context of a run that others may be waiting for.
type inCompany struct{}

// Arbitrate calls run, which may take memory in steps and wait for more while it holds
// some. Several such runs can fill the budget so that none goes on, though each would
// fit. One that finds itself so stuck fails, and is called again with no other beside it.
func (b *Budget) Arbitrate(ctx context.Context, run func(context.Context) error) error {
	if b == nil {
		return run(ctx)
	}
	err := b.admit(context.WithValue(ctx, inCompany{}, true), 1, run)
	if errors.Is(err, errYield) {
		return b.admit(ctx, everyRun, run)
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
