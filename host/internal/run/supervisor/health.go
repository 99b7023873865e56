package supervisor

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/internal/client"
)

// ErrUnhealthy is wrapped by the errors of requests that a crash loop turned away.
var ErrUnhealthy = errors.New("the device keeps failing")

const (
	// crashLoop is how many failures in a row make a device unhealthy. It is more than
	// one request can cause.
	crashLoop = 6
	// failFast is the count of failures in a row from which requests no longer wait for a
	// device that is down. By then several have had it to themselves, and all killed it.
	failFast = 12

	firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	// stableAfter is how long a process must live to end a crash loop with no run.
	stableAfter = 5 * time.Second
)

// health counts a device's deaths and failed starts since its last success.
type health struct {
	failures atomic.Int64
	last     atomic.Pointer[error]
}

// failed records a failure, and returns how long to wait before the next start.
func (h *health) failed(cause error) time.Duration {
	h.last.Store(&cause)
	beyond := h.failures.Add(1) - crashLoop
	if beyond < 0 {
		return 0
	}
	return min(firstPause<<min(beyond, 16), longestPause)
}

func (h *health) clear() {
	if h.failures.Load() != 0 { // every run comes here, and should dirty no cache line
		h.failures.Store(0)
	}
}

func (h *health) looping() bool { return h.failures.Load() >= crashLoop }

func (h *health) lastFailure() error {
	if cause := h.last.Load(); cause != nil {
		return *cause
	}
	return nil
}

// refusal is nil if a request should wait for a device that is down.
func (h *health) refusal() error {
	if h.failures.Load() < failFast || errors.Is(h.lastFailure(), client.ErrKilled) {
		return nil
	}
	return unhealthy(h.lastFailure())
}

func unhealthy(cause error) error { return fmt.Errorf("%w: %w", ErrUnhealthy, cause) }
