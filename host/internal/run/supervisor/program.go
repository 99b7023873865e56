package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Registration is a program that is prepared on whichever process a device has.
type Registration struct {
	device    *Device
	source    *abi.Program
	constants []*shm.Segment
	preparing chan struct{}
	current   atomic.Pointer[prepared]
}

type prepared struct {
	*client.ProgramHandle
	process *process
	booked  []*entry
}

// NewProgram returns a program whose constants lie in the given segments, which
// must stay open until it is released.
func (d *Device) NewProgram(source *abi.Program, constants []*shm.Segment) *Registration {
	return &Registration{device: d, source: source, constants: constants, preparing: make(chan struct{}, 1)}
}

// Prepared returns the program on the live process. It makes no RPC unless the
// program or the process is new.
func (p *Registration) Prepared(ctx context.Context) (*client.ProgramHandle, error) {
	process, err := p.device.process(ctx)
	if err != nil {
		return nil, err
	}
	if current := p.current.Load(); current != nil && current.process == process {
		return current.ProgramHandle, nil
	}
	select {
	case p.preparing <- struct{}{}:
		defer func() { <-p.preparing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	// A caller that still has the last process must not undo the work for the next.
	if current := p.current.Load(); current != nil && current.process.Err() == nil {
		return current.ProgramHandle, nil
	}
	fresh, err := p.prepare(ctx, process)
	if err != nil {
		return nil, err
	}
	p.current.Store(fresh)
	return fresh.ProgramHandle, nil
}

func (p *Registration) prepare(ctx context.Context, on *process) (*prepared, error) {
	if err := p.checkSupport(on); err != nil {
		return nil, err
	}
	for _, segment := range p.constants {
		used := func(b abi.Buffer) bool { return b.Region.Segment == segment.ID() }
		if slices.ContainsFunc(p.source.Buffers, used) {
			if err := on.Attach(segment); err != nil {
				return nil, err
			}
		}
	}
	booked, err := on.ledger.book(ctx, p.source)
	if err != nil {
		return nil, fmt.Errorf("device %s's copy of the weights %w", p.device.name, err)
	}
	program, err := on.Prepare(p.source)
	if err != nil {
		on.ledger.release(booked)
		return nil, err
	}
	fresh := &prepared{program, on, booked}
	if err := on.ledger.correct(ctx, booked[0], program.HostBytes); err != nil {
		fresh.release()
		return nil, fmt.Errorf("device %s's copy of the weights %w", p.device.name, err)
	}
	return fresh, nil
}

func (p *Registration) checkSupport(on *process) error {
	refusals, err := on.Refusals(p.source.Nodes)
	if err != nil {
		return err
	}
	var reasons []string
	for i, refusal := range refusals {
		if reason := abi.NameOf(p.source.Nodes[i].Primitive) + ": " + refusal; refusal != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) > 0 {
		return fmt.Errorf("%w on device %s: %s", errors.ErrUnsupported, p.device.name, strings.Join(reasons, "; "))
	}
	return nil
}

// Release frees a program that no run is using or will use.
func (p *Registration) Release() {
	if current := p.current.Swap(nil); current != nil {
		current.release()
	}
}

func (p *prepared) release() {
	p.Release()
	p.process.ledger.release(p.booked)
}
