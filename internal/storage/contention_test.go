package storage

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// holding is a run that keeps 60 of 100 bytes while it does its steps.
func holding(t *testing.T, b *Budget, steps func(context.Context) error) {
	err := b.Arbitrate(t.Context(), func(ctx context.Context) error {
		if err := b.Begin(ctx, 60); err != nil {
			return err
		}
		b.End()
		defer b.Refund(60)
		return steps(ctx)
	})
	if err != nil {
		t.Errorf("the run failed: %v", err)
	}
}

func TestALoadWaitsForARunThatIsBetweenItsSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, loaded := NewBudget(100, func() {}), make(chan error, 1)
		holding(t, b, func(ctx context.Context) error {
			go func() { loaded <- b.Fix(t.Context(), 50) }()
			for range 2 * stallTimeout / grace {
				time.Sleep(2 * grace)
				if err := b.Begin(ctx, 10); err != nil {
					return err
				}
				b.Refund(10)
				b.End()
			}
			b.Resume() // as a slow op does, whose outputs have their memory already
			defer b.End()
			time.Sleep(3 * stallTimeout)
			return nil
		})
		if err := <-loaded; err != nil || b.Used() != 50 {
			t.Errorf("the load got %v, and %d bytes are in use", err, b.Used())
		}
	})
}

// So it is when a run waits for its device to start again.
func TestALoadFailsIfTheRunInItsWayWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100, func() {})
		holding(t, b, func(context.Context) error {
			if err := b.Fix(t.Context(), 50); !errors.As(err, new(*LimitError)) {
				t.Errorf("the load got %v", err)
			}
			return nil
		})
	})
}

func TestAShortageIsPassingOnlyIfOthersCauseIt(t *testing.T) {
	for _, c := range []struct {
		others, own, need int
		temporary         bool
	}{{60, 0, 50, true}, {30, 30, 50, true}, {10, 60, 50, false}, {60, 0, 101, false}} {
		synctest.Test(t, func(t *testing.T) {
			b := NewBudget(100, func() {})
			b.TryBegin(c.others)
			b.End()
			err := b.Arbitrate(t.Context(), func(ctx context.Context) error {
				b.TryBegin(c.own)
				b.End()
				defer b.Refund(c.own)
				return b.Begin(ctx, c.need)
			})
			if err == nil || IsPassing(err) != c.temporary {
				t.Errorf("%+v gives %v, temporary: %v", c, err, IsPassing(err))
			}
		})
	}
}
