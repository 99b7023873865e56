package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ErrLost is for a [Resident] whose process has ended. Its owner must close it and start again.
var ErrLost = errors.New("the keys and values were lost with their device's process")

// SparePage is a page of a [Resident] that Take never returns. Padding may be stored there.
const SparePage = 0

// mostPages lets a device count slots in 32 bits, however small the pages and large its memory.
const mostPages = 1 << 30 / PageTokens

// Resident is a [State] in the memory of one process of a device. It has memory up to the last page that is taken.
type Resident struct {
	layout   Layout
	capacity int
	device   *supervisor.Device
	memory   client.Resident

	mu sync.Mutex
	// block has no bytes. It marks tensors as a state's, and is nil once closed.
	block *storage.Block
	// taken starts with the page after SparePage.
	taken []bool
}

// NewResident returns a state on the device's live process, as large as that one's limit allows.
func NewResident(ctx context.Context, device *supervisor.Device, layout Layout) (*Resident, error) {
	process, err := device.Process(ctx)
	if err != nil {
		return nil, err
	}
	block, err := storage.ReserveState(0)
	if err != nil {
		return nil, err
	}
	// With a page more than can fit, it is always the device that refuses, and names its limit.
	capacity := min(process.MemoryBytes()/layout.PageBytes()+2, mostPages)
	return &Resident{layout: layout, capacity: capacity, device: device, memory: process.NewResident(), block: block}, nil
}

// Lost reports whether the pages are gone.
func (s *Resident) Lost() bool { return s.memory.Device.Err() != nil }

// Take is [State.Take]. The device chooses the headroom.
func (s *Resident) Take(ctx context.Context, _ int) (page int, err error) {
	var refusal string // is no error to Retry, since no other run's end would help
	err = supervisor.Retry(ctx, []*supervisor.Device{s.device}, func() (err error) {
		page, refusal, err = s.claim()
		return err
	})
	if refusal != "" {
		err = storage.DeviceLimit(refusal)
	}
	if storage.IsDeviceLimit(err) {
		err = fmt.Errorf("%w: %w", ErrFull, err)
	}
	return page, err
}

func (s *Resident) claim() (page int, refusal string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Lost() {
		return 0, "", ErrLost
	}
	i := slices.Index(s.taken, false)
	if i < 0 {
		if refusal, err := s.resize(len(s.taken) + 1); refusal != "" || err != nil {
			return 0, refusal, err
		}
		i, s.taken = len(s.taken), append(s.taken, false)
	}
	s.taken[i] = true
	return SparePage + 1 + i, "", nil
}

// resize gives memory to so many pages and, unless that is none, to the spare one.
func (s *Resident) resize(pages int) (refusal string, err error) {
	return s.memory.Resize(s.capacity*s.layout.PageBytes(), (pages+min(pages, 1))*s.layout.PageBytes())
}

// Give frees a page that no run is using.
func (s *Resident) Give(page int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.block == nil {
		return
	}
	s.taken[page-SparePage-1] = false
	if fewer := untilLastTaken(s.taken); len(fewer) < len(s.taken) {
		s.taken = fewer
		_, _ = s.resize(len(fewer)) // or else the next resize frees them, or the process is gone
	}
}

// Tensor returns the pages for a run's input, which has no Bytes. Its shape never changes, so the
// device can replay a step. The state must be open.
func (s *Resident) Tensor() *value.Tensor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &value.Tensor{DType: s.layout.DType, Dims: s.layout.Dims(s.capacity), Block: s.block.Retain(), Resident: s}
}

// On returns the ID by which a job reaches the pages, if its process is the one that has them.
func (s *Resident) On(process *client.Device, _ *value.Tensor) (abi.SegmentID, error) {
	switch {
	case process == s.memory.Device:
		return s.memory.ID, nil
	case s.Lost():
		return 0, ErrLost
	}
	return 0, cmp.Or(process.Err(), errors.New("all the stages that use a decoder's pages must run on one device"))
}

// Retain does nothing, since the pages last until Close.
func (*Resident) Retain() {}

// Release does nothing either.
func (*Resident) Release() {}

// Close frees every page. No run may be using them. Closing twice does no harm.
func (s *Resident) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.block != nil {
		s.memory.Free()
		s.block.Release()
		s.block, s.taken = nil, nil
	}
}
