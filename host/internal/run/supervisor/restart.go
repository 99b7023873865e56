package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
)

// process is one process of a device, with the memory that it has taken.
type process struct {
	*client.Device
	description abi.Description
	ledger      ledger
}

// startup is a start that is under way or to come. Its fields are set when done closes.
type startup struct {
	done    chan struct{}
	process *process
	err     error
}

func newStartup() *startup { return &startup{done: make(chan struct{})} }

// process returns the live process, and waits for the next if there is none.
func (d *Device) process(ctx context.Context) (*process, error) {
	if p := d.live(); p != nil {
		return p, nil
	}
	next, err := d.nextStartup()
	if err != nil {
		return nil, err
	}
	select {
	case <-next.done:
		return next.process, next.err
	case <-d.life.Done():
		return nil, context.Cause(d.life)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (d *Device) live() *process {
	if p := d.current.Load(); p != nil && p.Err() == nil {
		return p
	}
	return nil
}

func (d *Device) nextStartup() (*startup, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Err() != nil {
		return nil, context.Cause(d.life)
	}
	if p := d.live(); p != nil {
		started := &startup{done: make(chan struct{}), process: p}
		close(started.done)
		return started, nil
	}
	if d.next == nil {
		d.next = newStartup()
		d.restarter.Go(d.restartLoop)
	}
	return d.next, d.health.refusal()
}

// restartLoop starts one process after another until the device is closed. It belongs to no
// request, so a start outlasts a short deadline, and a device recovers with no traffic.
func (d *Device) restartLoop() {
	for d.life.Err() == nil {
		p, err := d.start()
		switch {
		case err == nil:
			d.announce(p, nil, newStartup())
			err = d.awaitExit(p)
		case d.starts == 0 && !errors.Is(err, client.ErrDied):
			d.announce(nil, err, nil) // it will refuse again, until someone mends the cause
			return
		}
		if d.life.Err() != nil {
			return
		}
		pause := d.health.failed(err)
		switch {
		case p != nil || pause == 0: // waiting requests stay for the next start
		case errors.Is(err, client.ErrKilled): // they fail, and Retry may repeat them
			d.announce(nil, err, newStartup())
		default:
			d.announce(nil, unhealthy(err), newStartup())
		}
		d.log.Warn("restarting a device", "device", d.name, "after", pause, "cause", err)
		select {
		case <-time.After(pause):
		case <-d.life.Done():
		}
	}
}

// announce wakes the requests that wait for the current start, and gives them its result.
func (d *Device) announce(p *process, err error, next *startup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current.Store(p)
	if p != nil {
		d.starts++
	}
	d.next.process, d.next.err = p, err
	close(d.next.done)
	d.next = next
}

func (d *Device) start() (*process, error) {
	launch, err := d.launch()
	if err != nil {
		return nil, fmt.Errorf("device %s cannot start: %w", d.name, err)
	}
	launch.Name, launch.Logger, launch.Watchdog = d.name, d.log, true
	device, err := client.Start(d.life, launch)
	if err != nil {
		return nil, err
	}
	p := &process{Device: device, ledger: ledger{budget: d.budget}}
	if p.description, err = device.Describe(); err == nil {
		err = d.ledger.correct(d.life, &d.scratch, p.description.ScratchBytes)
	}
	if err != nil {
		device.Close()
		return nil, fmt.Errorf("device %s cannot start: %w", d.name, err)
	}
	return p, nil
}

// awaitExit waits for a process to die or the device to close. It then frees all that
// the process held, and says how it ended.
func (d *Device) awaitExit(p *process) error {
	stable := time.AfterFunc(stableAfter, d.health.clear)
	select {
	case <-p.Done():
	case <-d.life.Done():
	}
	stable.Stop()
	p.Close()
	p.ledger.close()
	d.Streams.DropUnusable()
	return p.Err()
}
