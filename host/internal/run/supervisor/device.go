// Package supervisor keeps a device usable for package exec. It starts the process on first
// use, starts another whenever that one dies, gives the new one its programs again, and
// decides which interrupted requests are repeated.
package supervisor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/stream"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Lease is a stream on loan from a device's pool.
type Lease = stream.Lease[*client.Stream]

// Device is one device of a host, whichever process is serving it.
type Device struct {
	Streams *stream.Pool[*client.Stream]

	name     string
	launch   func() (client.Launch, error)
	budget   *storage.Budget
	log      *slog.Logger
	requests *semaphore.Weighted
	packing  *semaphore.Weighted
	health   health
	current  atomic.Pointer[process]
	life     context.Context
	close    context.CancelCauseFunc

	// The scratch stays booked from one process to the next. Otherwise runs could take its
	// room, and hold that while they wait for the process that needs it.
	ledger  ledger
	scratch entry

	mu        sync.Mutex
	next      *startup // nil unless the restart loop is running
	starts    int
	restarter sync.WaitGroup
}

// New returns a device that is not started yet. It calls launch before each start.
func New(name string, streams int, budget *storage.Budget, log *slog.Logger, launch func() (client.Launch, error)) *Device {
	d := &Device{name: name, launch: launch, budget: budget, log: log, requests: semaphore.NewWeighted(wholeDevice)}
	d.ledger.budget, d.packing = budget, semaphore.NewWeighted(1)
	d.life, d.close = context.WithCancelCause(context.Background())
	d.Streams = stream.NewPool(streams, budget, func(ctx context.Context, priority abi.Priority) (*client.Stream, error) {
		p, err := d.process(ctx)
		if err != nil {
			return nil, err
		}
		return p.OpenStream(priority)
	})
	return d
}

// Start makes sure that the device is running, and says what it is.
func (d *Device) Start(ctx context.Context) (description abi.Description, err error) {
	err = d.ask(ctx, func(p *process) error {
		description = p.description
		return nil
	})
	return description, err
}

// KeepsPacks starts the device, and reports whether it keeps packed weights in the host's memory.
func (d *Device) KeepsPacks(ctx context.Context) (keeps bool, err error) {
	err = d.ask(ctx, func(p *process) error {
		keeps = p.KeepsPacks()
		return nil
	})
	return keeps, err
}

// Process starts the device, and returns the process that now serves it.
func (d *Device) Process(ctx context.Context) (live *client.Device, err error) {
	err = d.ask(ctx, func(p *process) error {
		live = p.Device
		return nil
	})
	return live, err
}

// Refusal says why the device cannot run a node, or "" if it can.
func (d *Device) Refusal(ctx context.Context, node *abi.Node) (string, error) {
	var refusals []string
	err := d.ask(ctx, func(p *process) (err error) {
		refusals, err = p.Refusals([]abi.Node{*node})
		return err
	})
	if err != nil {
		return "", err
	}
	return refusals[0], nil
}

// Ping makes an RPC that does nothing, which is the cost that a run avoids.
func (d *Device) Ping(ctx context.Context) error {
	p, err := d.process(ctx)
	if err == nil {
		_, err = p.Describe()
	}
	return err
}

// Close ends the process, which fails the runs that are using it.
func (d *Device) Close() {
	d.mu.Lock()
	d.close(stream.ErrClosed)
	d.mu.Unlock()
	d.restarter.Wait()
	d.ledger.close()
	d.Streams.Close()
}

// Stats describes a device. It is mostly zero if the device is not running.
type Stats struct {
	// Detail is the device's own words on its hardware.
	Detail string
	// PID is the ID of its process.
	PID int
	// Calls is how many RPCs that process has been sent. A warm run adds none.
	Calls int64
	// Restarts is how many processes have replaced one that died.
	Restarts int
	// Unhealthy is true during a crash loop.
	Unhealthy bool
	// LastFailure says how a process last died or failed to restart, if one has.
	LastFailure string
	Streams     stream.Stats
}

// Stats returns the device's counts, without starting it.
func (d *Device) Stats() Stats {
	s := Stats{Unhealthy: d.health.looping(), Streams: d.Streams.Stats()}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.Restarts = max(d.starts-1, 0)
	if p := d.live(); p != nil {
		s.Detail, s.PID, s.Calls = p.description.Detail, p.PID(), p.Calls()
	}
	if err := d.health.lastFailure(); err != nil {
		s.LastFailure = err.Error()
	}
	return s
}
