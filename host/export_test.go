package host

import "context"

// Ping makes an empty gRPC call to the CPU device, for benchmarks to compare a run with.
func (h *Host) Ping(ctx context.Context) error { return h.device(defaultDevice).Ping(ctx) }
