package client

import (
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// discards has the pages that the host has given back to the OS, until a device that pins pages
// has been told of them.
type discards struct {
	wanted atomic.Bool
	// unanswered counts the regions in queue, and those of a call that is under way.
	unanswered atomic.Int64
	calling    sync.Mutex

	mu    sync.Mutex
	queue []*devicepb.Region
}

// Discarded tells the device without waiting for a job, since the OS cannot have pages that are pinned.
func (d *Device) Discarded(r abi.Region) {
	x := &d.discards
	if !x.wanted.Load() {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.unanswered.Add(1)
	if x.queue = append(x.queue, protocol.EncodeRegion(r)); len(x.queue) == 1 {
		go func() { _ = d.reportDiscards() }() // the next job finds the process gone
	}
}

// reportDiscards returns once the device knows of every discard so far.
func (d *Device) reportDiscards() error {
	x := &d.discards
	if x.unanswered.Load() == 0 {
		return nil
	}
	x.calling.Lock()
	defer x.calling.Unlock()
	x.mu.Lock()
	regions := x.queue
	x.queue = nil
	x.mu.Unlock()
	defer x.unanswered.Add(-int64(len(regions)))
	if regions != nil {
		if _, err := d.rpc.Discard(d.life, &devicepb.Regions{Regions: regions}); err != nil {
			d.Kill() // it would go on with pages that are no longer the host's
		}
	}
	return d.Err()
}
