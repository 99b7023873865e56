package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/internal/client"
)

// Registration is a program that is prepared on whichever process a device has.
type Registration struct {
	device    *Device
	source    *abi.Program
	constants []*weights.Bundle
	preparing chan struct{}
	current   atomic.Pointer[prepared]
}

type prepared struct {
	*client.ProgramHandle
	process *process
	booked  []*entry
}

// NewProgram returns a program whose constants lie in the given bundles, which
// the caller must hold until it is released.
func (d *Device) NewProgram(source *abi.Program, constants []*weights.Bundle) *Registration {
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
	users := map[abi.SegmentID][]int{}
	for i, b := range p.source.Buffers {
		users[b.Region.Segment] = append(users[b.Region.Segment], i)
	}
	large := map[int]*weights.Weight{}
	for _, bundle := range p.constants {
		if users[bundle.Segment.ID()] != nil {
			if err := on.Attach(bundle.Segment); err != nil {
				return nil, err
			}
		}
		for w := range bundle.Weights {
			for _, buffer := range users[w.ID] {
				large[buffer] = w
			}
		}
	}
	return (&packing{Registration: p, on: on, large: large}).prepare(ctx)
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
