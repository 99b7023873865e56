package cuda

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
)

// weights has one copy on the GPU of each constant, however many programs use it.
type weights struct {
	memory *memory
	stream driver.Stream

	mu     sync.Mutex
	copies map[weightKey]*weight
}

type weightKey struct {
	segment      abi.SegmentID
	offset, size int
	form         string // of a pack, or "" for the bytes as they are
}

type weight struct {
	block
	key   weightKey
	users int
}

// acquire uploads a region or, if it is not nil, a pack that is made from it.
func (w *weights) acquire(region abi.Region, pack *kernels.Pack) (*weight, error) {
	key := weightKey{segment: region.Segment, offset: region.Offset, size: region.Size}
	if pack != nil {
		key.form = pack.Form
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.copies[key] == nil {
		data := region.Data
		if pack != nil {
			data = pack.Bytes()
		}
		uploaded, err := w.upload(data)
		if err != nil {
			return nil, err
		}
		if w.copies == nil {
			w.copies = map[weightKey]*weight{}
		}
		w.copies[key] = &weight{block: uploaded, key: key}
	}
	w.copies[key].users++
	return w.copies[key], nil
}

func (w *weights) upload(data []byte) (b block, err error) {
	if len(data) == 0 {
		return b, nil
	}
	if err := b.allocate(w.memory, forWeights, len(data), "weights"); err != nil {
		return b, err
	}
	if err = w.fill(b.address, data); err != nil {
		b.free(w.memory)
	}
	return b, err
}

// fill waits for its own stream. The driver's blocking copy may return while bytes are still on
// their way, and the streams that run jobs do not wait for that.
func (w *weights) fill(to driver.Address, data []byte) error {
	defer runtime.KeepAlive(data)
	return cmp.Or(w.memory.api.Upload(to, pointerTo(data), len(data), w.stream), w.memory.api.StreamWait(w.stream))
}

func (w *weights) release(held []*weight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range held {
		one.users--
		if one.users == 0 {
			one.free(w.memory)
			delete(w.copies, one.key)
		}
	}
}
