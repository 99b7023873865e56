package decode

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Memory is the pages of all the models that share one limit: the host's, or a device's own.
type Memory struct {
	Budget *storage.Budget

	// device and host are nil for the host's, which has the others by their devices.
	device *supervisor.Device
	host   *Memory
	others sync.Map

	inUse, idle atomic.Int64
	pools       sync.Map // its keys are *pool
	// reserving is shared by the schedulers that are taking pages.
	reserving sync.RWMutex
}

// on returns the memory of a device, or for nil the host's.
func (m *Memory) on(device *supervisor.Device) *Memory {
	if device == nil {
		return m
	}
	other, _ := m.others.LoadOrStore(device, &Memory{device: device, host: m})
	return other.(*Memory)
}

// lacking returns the memory that a step has run short of. One on a device takes some of the host's too.
func (m *Memory) lacking(err error) *Memory {
	if m.device == nil || storage.IsDeviceLimit(err) {
		return m
	}
	return m.host
}

func (m *Memory) all(yield func(*Memory) bool) {
	if yield(m) {
		m.others.Range(func(_, other any) bool { return yield(other.(*Memory)) })
	}
}

// Bytes returns the size of the pages that sequences hold, and of those that are kept for later
// prompts, on the devices too.
func (m *Memory) Bytes() (inUse, idle int) {
	for one := range m.all {
		inUse, idle = inUse+int(one.inUse.Load()), idle+int(one.idle.Load())
	}
	return inUse, idle
}

// Reclaim frees the idle pages, on the devices too.
func (m *Memory) Reclaim() {
	for one := range m.all {
		one.trim()
	}
}

// trim frees the idle pages, and reports whether there were any.
func (m *Memory) trim() (freed bool) {
	for p := range m.pools.Range {
		freed = p.(*pool).trim(0) || freed
	}
	return freed
}

func (m *Memory) newStore(ctx context.Context, layout state.Layout) (store, error) {
	if m.device != nil {
		return state.NewResident(ctx, m.device, layout)
	}
	return state.New(m.Budget, layout, max(m.Budget.Limit()/layout.PageBytes(), 1))
}
