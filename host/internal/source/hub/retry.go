package hub

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxAttempts bounds the attempts in a row that get no further.
	maxAttempts = 5
	// maxWait is the longest pause that a server may ask for.
	maxWait = time.Minute
)

// transient is a failure that another attempt may not meet.
type transient struct {
	error
	// wait is the pause that the server asked for.
	wait time.Duration
}

func (t *transient) Unwrap() error { return t.error }

// retry follows an attempt that ended in err with more, for as long as they fail
// in a transient way. One that advanced starts the count again.
func (c *client) retry(ctx context.Context, err error, attempt func() (advanced bool, err error)) error {
	for failures := 1; ; failures++ {
		failure, ok := errors.AsType[*transient](err)
		switch {
		case !ok:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case failure.wait > maxWait:
			return fmt.Errorf("%w; try again in %v", err, failure.wait)
		case failures == maxAttempts:
			return fmt.Errorf("gave up after %d attempts: %w", failures, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(failure.wait, c.backoff<<(failures-1))):
		}
		var advanced bool
		if advanced, err = attempt(); advanced {
			failures = 0
		}
	}
}
