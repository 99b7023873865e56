package value

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ErrReleased is what using a Handle gives after it has been released.
var ErrReleased = errors.New("the tensor has been released")

var errNil = errors.New("the tensor is nil")

// Handle is a tensor in a user's hands: safe for concurrent use, and released by
// the collector if it is forgotten. The public Tensor is this type by another
// name, which lets the host reach these methods and keeps them from users.
type Handle struct {
	_    [0]func() // keeps the public type from being comparable
	like *Tensor   // only for its DType and Dims, which need no lock

	mu   sync.RWMutex
	hold *hold // nil once released
	// skip is how many elements after those of the hold's tensor this one's start.
	skip int
}

// hold is one reference to a block, for all the handles of one allocation. They are collected
// together, so one cleanup serves. A cleanup for each would cost more than a small model's run.
type hold struct {
	tensor  Tensor
	handles atomic.Int64 // those that have not let go
	cleanup runtime.Cleanup
}

// newHold takes over t, for so many handles that start at first.
func newHold(t *Tensor, first *Handle, handles int) *hold {
	t.dropResident() // devices would not see what the user writes
	h := &hold{tensor: *t, cleanup: runtime.AddCleanup(first, (*storage.Block).Release, t.Block)}
	h.handles.Store(int64(handles))
	t.Block = nil
	return h
}

// NewHandle takes over t.
func NewHandle(t *Tensor) *Handle {
	h := &Handle{like: t}
	if t.Block != nil {
		h.hold = newHold(t, h, 1)
		h.like = &h.hold.tensor
	}
	return h
}

// newHandles returns handles on tensors like t, each so many elements after the one before.
func newHandles(t *Tensor, count, step int) []Handle {
	if count == 0 {
		return nil
	}
	handles := make([]Handle, count)
	shared := newHold(t.Clone(), &handles[0], count)
	for i := range handles {
		handles[i].like, handles[i].hold, handles[i].skip = &shared.tensor, shared, i*step
	}
	return handles
}

// Type returns the dtype and the dimensions, which the caller must not change.
func (h *Handle) Type() (abi.DType, []int) {
	if h == nil || h.like == nil {
		return 0, nil
	}
	return h.like.DType, h.like.Dims
}

// current returns the tensor of a handle that is locked and not released. It takes no hold.
func (h *Handle) current() Tensor { return h.hold.tensor.moved(h.skip) }

// Pin returns a hold on the bytes as they are now. Later writes do not affect it.
func (h *Handle) Pin() (*Tensor, error) {
	if h == nil {
		return nil, errNil
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.hold == nil {
		return nil, ErrReleased
	}
	t := h.current()
	return t.Clone(), nil
}

// Write gives write bytes that nothing else holds, copying them first if need be.
func (h *Handle) Write(write func([]byte) error) error {
	if h == nil {
		return errNil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hold == nil {
		return ErrReleased
	}
	t := h.current()
	if h.hold.handles.Load() > 1 || !t.Block.Writable() {
		own, err := storage.Alloc(t.Size())
		if err != nil {
			return err
		}
		copy(own.Bytes(), t.Bytes())
		t = h.moveTo(own)
	}
	return write(t.Bytes())
}

// PinSealed is Pin, but first moves the bytes to a sealed segment of their own if
// they are not in one.
func (h *Handle) PinSealed() (*Tensor, error) {
	if h == nil {
		return nil, errNil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hold == nil {
		return nil, ErrReleased
	}
	t := h.current()
	if !t.Block.Segment().Sealed() || t.Offset != 0 {
		segment, err := shm.NewSealed(shm.NewID(), t.Size(), func(w io.WriterAt) error {
			_, err := w.WriteAt(t.Bytes(), 0)
			return err
		})
		if err != nil {
			return nil, err
		}
		t = h.moveTo(storage.Own(segment, t.Size()))
	}
	return t.Clone(), nil
}

// moveTo takes over a block that has a copy of the elements, and returns [Handle.current].
func (h *Handle) moveTo(block *storage.Block) Tensor {
	t := h.current()
	t.Block, t.Offset = block, 0
	h.drop()
	h.hold, h.skip = newHold(&t, h, 1), 0
	return h.current()
}

// Release lets go of the bytes now. Doing so again does nothing.
func (h *Handle) Release() {
	if h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.drop()
	}
}

func (h *Handle) drop() {
	if h.hold != nil && h.hold.handles.Add(-1) == 0 {
		h.hold.cleanup.Stop()
		h.hold.tensor.Release()
	}
	h.hold = nil
}
