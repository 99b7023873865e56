package variable

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
)

// residents has what devices hold of one copy of a variable. It lasts as long as any hold on that copy.
type residents struct {
	refs atomic.Int64

	mu   sync.Mutex
	list []resident
}

type resident struct {
	client.Resident
	current bool
}

// withResidents lets devices keep a tensor that has a block to itself.
func withResidents(t *value.Tensor) *value.Tensor {
	r := &residents{}
	r.Retain()
	t.Resident = r
	return t
}

// On returns the process's resident for the tensor, and uploads it if it is new or has changed.
// It returns 0 for a process that reads variables where they lie.
func (r *residents) On(process *client.Device, t *value.Tensor) (abi.SegmentID, error) {
	if process.MemoryBytes() == 0 {
		return 0, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.list, func(held resident) bool { return held.Device == process })
	if i < 0 {
		r.list = slices.DeleteFunc(r.list, func(held resident) bool { return held.Device.Err() != nil })
		i, r.list = len(r.list), append(r.list, resident{Resident: process.NewResident()})
	}
	held := &r.list[i]
	if !held.current {
		if err := process.Attach(t.Block.Segment()); err != nil {
			return 0, err
		}
		if err := held.Upload(t.Block.Region()); err != nil {
			return 0, err
		}
		held.current = true
	}
	return held.ID, nil
}

// outdate is for whoever writes to the copy, which no run is then holding.
func (r *residents) outdate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.list {
		r.list[i].current = false
	}
}

func (r *residents) Retain() { r.refs.Add(1) }

func (r *residents) Release() {
	if r.refs.Add(-1) == 0 {
		for _, held := range r.list {
			held.Free()
		}
	}
}
