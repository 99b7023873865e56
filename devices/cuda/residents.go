package cuda

import (
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// residents is the variables and the states, which stay on the GPU from run to run, each at one
// address. The host makes one call at a time about each.
type residents struct {
	variables sync.Map // *block by abi.SegmentID
	states    sync.Map // *state by abi.SegmentID
}

// addressOf returns where a region of a binding lies, or 0 if it is not in a resident.
func (r *residents) addressOf(region abi.Region) driver.Address {
	if region.Segment == 0 || region.Data != nil {
		return 0
	}
	if v, ok := r.variables.Load(region.Segment); ok {
		return v.(*block).address.Plus(region.Offset)
	}
	if s, ok := r.states.Load(region.Segment); ok {
		return s.(*state).address.Plus(region.Offset)
	}
	return 0
}

func (d *device) MemoryBytes() int { return d.memory.limit }

func (d *device) Upload(id abi.SegmentID, source []byte) error {
	return d.inContext(func() error {
		held, _ := d.residents.variables.LoadOrStore(id, &block{})
		b := held.(*block)
		if b.size != len(source) {
			b.free(&d.memory)
			if err := b.allocate(&d.memory, forWeights, len(source), "a variable"); err != nil {
				return err
			}
		}
		// Jobs register and unregister pieces of the source's segment, and a copy can neither cross
		// nor outlast a registration. So the bytes go by way of memory that has none.
		staging := make([]byte, min(len(source), pinSize))
		for at := 0; at < len(source); at += len(staging) {
			if err := d.weights.fill(b.address.Plus(at), staging[:copy(staging, source[at:])]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *device) Resize(id abi.SegmentID, capacity, size int) (refusal string, err error) {
	err = d.inContext(func() error {
		held, known := d.residents.states.Load(id)
		if !known {
			if held, err = reserveState(&d.memory, d.handle, capacity); err != nil {
				return err
			}
			d.residents.states.Store(id, held)
		}
		refusal, err = held.(*state).resize(size)
		return err
	})
	return refusal, err
}

func (d *device) Free(id abi.SegmentID) {
	warn(d.inContext(func() error {
		if v, ok := d.residents.variables.LoadAndDelete(id); ok {
			v.(*block).free(&d.memory)
		}
		if s, ok := d.residents.states.LoadAndDelete(id); ok {
			return s.(*state).close()
		}
		return nil
	}))
}
