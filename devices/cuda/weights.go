package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// weights has one copy on the GPU of each constant, however many programs use it.
type weights struct {
	api    *driver.API
	stream driver.Stream

	mu     sync.Mutex
	copies map[weightKey]*weight
}

type weightKey struct {
	segment      abi.SegmentID
	offset, size int
	packing      string // the layout that was made dense, or "" for the bytes as they are
}

type weight struct {
	block
	key   weightKey
	users int
}

// acquire uploads a region or, if packing is not nil, its floats in that layout's order.
func (w *weights) acquire(region abi.Region, packing *abi.Layout) (*weight, error) {
	key := weightKey{segment: region.Segment, offset: region.Offset, size: region.Size}
	if packing != nil {
		key.packing = fmt.Sprint(*packing)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.copies[key] == nil {
		data := region.Data
		if packing != nil {
			data = abi.Bytes(pack(make([]uint32, 0, packing.Len()), abi.Elements[uint32](data), *packing))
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

// upload waits for its own stream. The driver's blocking copy may return while bytes are still on
// their way, and the streams that run jobs do not wait for that.
func (w *weights) upload(data []byte) (b block, err error) {
	if len(data) == 0 {
		return b, nil
	}
	if err := b.allocate(w.api, len(data), "weights"); err != nil {
		return b, err
	}
	if err = cmp.Or(w.api.Upload(b.address, pointerTo(data), len(data), w.stream), w.api.StreamWait(w.stream)); err != nil {
		b.free(w.api)
	}
	runtime.KeepAlive(data)
	return b, err
}

func (w *weights) release(held []*weight) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range held {
		one.users--
		if one.users == 0 {
			one.free(w.api)
			delete(w.copies, one.key)
		}
	}
}

// pack appends the elements of a layout, which has at least one axis, in row-major order.
func pack(to, from []uint32, l abi.Layout) []uint32 {
	for i := range l.Dims[0] {
		if at := l.Offset + i*l.Strides[0]; len(l.Dims) == 1 {
			to = append(to, from[at])
		} else {
			to = pack(to, from, abi.Layout{Offset: at, Dims: l.Dims[1:], Strides: l.Strides[1:]})
		}
	}
	return to
}
