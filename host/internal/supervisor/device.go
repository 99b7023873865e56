// Package supervisor keeps a device usable: it starts the process on first use,
// starts another if that one dies, and gives the new one its programs again.
package supervisor

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/stream"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Lease is a stream on loan from a device's pool.
type Lease = stream.Lease[*client.Stream]

// Device is one device of a host, whichever process is serving it.
type Device struct {
	Streams *stream.Pool[*client.Stream]

	name    string
	launch  func() (client.Launch, error)
	budget  *storage.Budget
	current atomic.Pointer[process]
	starts  atomic.Int64
	// starting is held while the process is replaced, and for good once closed.
	starting chan struct{}
	life     context.Context
	close    context.CancelCauseFunc
}

// process is one life of a device, with the memory that it has taken.
type process struct {
	*client.Device
	description abi.Description
	ledger      ledger
}

// New returns a device that is not started yet.
func New(name string, streams int, budget *storage.Budget, launch func() (client.Launch, error)) *Device {
	d := &Device{name: name, launch: launch, budget: budget, starting: make(chan struct{}, 1)}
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
func (d *Device) Start(ctx context.Context) (abi.Description, error) {
	p, err := d.process(ctx)
	if err != nil {
		return abi.Description{}, err
	}
	return p.description, nil
}

// process returns the live process, and starts one if there is none.
func (d *Device) process(ctx context.Context) (*process, error) {
	if p := d.current.Load(); p != nil && p.Err() == nil {
		return p, nil
	}
	select {
	case d.starting <- struct{}{}:
		defer func() { <-d.starting }()
	case <-d.life.Done():
		return nil, context.Cause(d.life)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if p := d.current.Load(); p != nil && p.Err() == nil {
		return p, nil
	}
	d.bury()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.life, func() { cancel(context.Cause(d.life)) })()
	p, err := d.start(ctx)
	if err == nil {
		d.current.Store(p)
		d.starts.Add(1)
	}
	return p, err
}

func (d *Device) start(ctx context.Context) (*process, error) {
	launch, err := d.launch()
	if err != nil {
		return nil, fmt.Errorf("device %s cannot start: %w", d.name, err)
	}
	if d.starts.Load() > 0 {
		launch.Logger.Warn("restarting a device whose process died", "device", d.name)
	}
	device, err := client.Start(ctx, launch)
	if err != nil {
		return nil, err
	}
	p := &process{Device: device, ledger: ledger{budget: d.budget}}
	if p.description, err = device.Describe(); err == nil {
		_, err = p.ledger.charge(ctx, p.description.ScratchBytes)
	}
	if err != nil {
		device.Close()
		return nil, fmt.Errorf("device %s cannot start: %w", d.name, err)
	}
	return p, nil
}

// bury ends the current process, if there is one, and returns its memory to the budget.
func (d *Device) bury() {
	if p := d.current.Swap(nil); p != nil {
		p.Close()
		p.ledger.close()
	}
}

// Close ends the process, which fails the runs that are using it.
func (d *Device) Close() {
	d.close(stream.ErrClosed)
	d.starting <- struct{}{}
	d.bury()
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
	Streams  stream.Stats
}

// Stats returns the device's counts, without starting it.
func (d *Device) Stats() Stats {
	s := Stats{Restarts: max(int(d.starts.Load())-1, 0), Streams: d.Streams.Stats()}
	if p := d.current.Load(); p != nil && p.Err() == nil {
		s.Detail, s.PID, s.Calls = p.description.Detail, p.PID(), p.Calls()
	}
	return s
}

// Ping makes an RPC that does nothing, which is the cost that a run avoids.
func (d *Device) Ping(ctx context.Context) error {
	p, err := d.process(ctx)
	if err == nil {
		_, err = p.Describe()
	}
	return err
}
