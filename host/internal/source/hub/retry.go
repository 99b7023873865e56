package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	maxAttempts = 5
	// maxWait is the longest pause that a server may ask for. The Hub counts requests over 5 minutes.
	maxWait = 30 * time.Minute
)

// spentQuota finds the seconds until a quota with no requests left is renewed, in a
// RateLimit header such as `"resolvers";r=0;t=55`.
var spentQuota = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// requestedWait returns the longest pause that a response asks for.
func requestedWait(header http.Header) (wait time.Duration) {
	parse := func(seconds string) time.Duration {
		n, _ := strconv.ParseUint(seconds, 10, 32)
		return time.Duration(n) * time.Second
	}
	for _, value := range header.Values("RateLimit") {
		for _, match := range spentQuota.FindAllStringSubmatch(value, -1) {
			wait = max(wait, parse(match[1])+time.Second) // The server rounds down.
		}
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(wait, time.Until(date))
	}
	return max(wait, parse(header.Get("Retry-After")))
}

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
		case failures == c.attempts:
			return fmt.Errorf("gave up after %d attempts: %w", failures, err)
		case failure.wait > 0 && c.Logger != nil:
			c.Logger.WarnContext(ctx, "waiting as the hub asks", "for", failure.wait, "cause", err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, while waiting to try again: %w", ctx.Err(), err)
		case <-time.After(max(failure.wait, c.backoff<<(failures-1))):
		}
		var advanced bool
		if advanced, err = attempt(); advanced {
			failures = 0
		}
	}
}
