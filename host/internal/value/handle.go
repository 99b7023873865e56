package value

import (
	"errors"
	"io"
	"runtime"
	"sync"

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
	mu      sync.RWMutex
	tensor  Tensor // DType and Dims never change
	cleanup runtime.Cleanup
}

// NewHandle takes over t.
func NewHandle(t *Tensor) *Handle {
	h := &Handle{tensor: *t}
	h.hold(t.Block)
	t.Block = nil
	return h
}

func (h *Handle) hold(block *storage.Block) {
	h.tensor.Block = block
	if block != nil {
		h.cleanup = runtime.AddCleanup(h, (*storage.Block).Release, block)
	}
}

// Type returns the dtype and the dimensions, which the caller must not change.
func (h *Handle) Type() (abi.DType, []int) {
	if h == nil {
		return 0, nil
	}
	return h.tensor.DType, h.tensor.Dims
}

// Pin returns a hold on the bytes as they are now. Later writes do not affect it.
func (h *Handle) Pin() (*Tensor, error) {
	if h == nil {
		return nil, errNil
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.tensor.Block == nil {
		return nil, ErrReleased
	}
	return h.tensor.Clone(), nil
}

// Write gives write bytes that nothing else holds, copying them first if need be.
func (h *Handle) Write(write func([]byte) error) error {
	if h == nil {
		return errNil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tensor.Block == nil {
		return ErrReleased
	}
	if !h.tensor.Block.Writable() {
		own, err := storage.Alloc(h.tensor.Size())
		if err != nil {
			return err
		}
		copy(own.Bytes(), h.tensor.Bytes())
		h.replace(own)
	}
	return write(h.tensor.Bytes())
}

// PinSealed is Pin, but first moves the bytes to a sealed segment of their own if
// they are not in one.
func (h *Handle) PinSealed() (*Tensor, error) {
	if h == nil {
		return nil, errNil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tensor.Block == nil {
		return nil, ErrReleased
	}
	if !h.tensor.Block.Segment().Sealed() || h.tensor.Offset != 0 {
		segment, err := shm.NewSealed(shm.NewID(), h.tensor.Size(), func(w io.WriterAt) error {
			_, err := w.WriteAt(h.tensor.Bytes(), 0)
			return err
		})
		if err != nil {
			return nil, err
		}
		h.replace(storage.Own(segment, h.tensor.Size()))
	}
	return h.tensor.Clone(), nil
}

func (h *Handle) replace(block *storage.Block) {
	h.drop()
	h.tensor.Offset = 0
	h.hold(block)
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
	h.cleanup.Stop()
	h.tensor.Release()
}
