package host

import (
	"github.com/tenon-runtime/tenon/host/internal/run/stream"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
)

// Stats is a snapshot of a host.
type Stats struct {
	Devices map[string]DeviceStats
	Ops     map[string]OpStats
	// WeightBytes is the size of the constants and variables of all the open models.
	WeightBytes int
	// MemoryLimit is [Limits.Memory] or its default, and LimitedBytes how much of it is taken.
	MemoryLimit, LimitedBytes int
	// PageBytes is the size of the keys and values of the sequences that are being generated, on any device.
	// IdlePageBytes is that of those kept for later prompts, which give way to any other need.
	PageBytes, IdlePageBytes int
}

// DeviceStats describes a device: its Detail, the PID of its process, the Calls that
// were made to it over gRPC, its Restarts, whether it is Unhealthy, its LastFailure
// and its Streams.
type DeviceStats = supervisor.Stats

// StreamStats counts a device's streams: their Bound, those that are Lent and Idle,
// those ever Opened and Destroyed, and the runs that are Waiting, with the total of
// Waits and the time Waited.
type StreamStats = stream.Stats

// Stats returns the host's counts. It starts no device.
func (h *Host) Stats() Stats {
	s := Stats{Devices: map[string]DeviceStats{}, Ops: h.ops.Stats(), WeightBytes: h.engine.Weights.Bytes() + h.variables.Bytes()}
	s.MemoryLimit, s.LimitedBytes = h.engine.Budget.Limit(), h.engine.Budget.Used()
	s.PageBytes, s.IdlePageBytes = h.pages.Bytes()
	for name, device := range h.allDevices() {
		s.Devices[name] = device.Stats()
	}
	return s
}
