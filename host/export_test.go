package host

import (
	"context"

	"github.com/tenon-runtime/tenon/internal/storage"
)

// Ping makes an empty gRPC call to the CPU device, for benchmarks to compare a run with.
func (h *Host) Ping(ctx context.Context) error { return h.device(defaultDevice).Ping(ctx) }

// Budget is what a state counts in.
func (h *Host) Budget() *storage.Budget { return h.engine.Budget }
