package cuda

import (
	"fmt"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// block is memory on the GPU. The zero block is empty.
type block struct {
	address driver.Address
	size    int
}

func (b *block) allocate(api *driver.API, size int, purpose string) error {
	var address driver.Address
	err := api.Alloc(&address, size)
	if driver.StatusOf(err) == driver.OutOfMemory {
		return fmt.Errorf("the GPU is out of memory: it has no %s for %s", mebibytes(size), purpose)
	} else if err == nil {
		*b = block{address, size}
	}
	return err
}

// grow replaces the block, and loses its contents. It leaves room to spare if there is any, since
// a decoder needs a little more at every token.
func (b *block) grow(api *driver.API, size int, purpose string) error {
	roomy := max(size, b.size+b.size/2)
	b.free(api)
	if roomy > size && b.allocate(api, roomy, purpose) == nil {
		return nil
	}
	return b.allocate(api, size, purpose)
}

func (b *block) free(api *driver.API) {
	if b.size > 0 {
		warn(api.Free(b.address))
	}
	*b = block{}
}

// pinned is the driver's page-locked memory, which the GPU can reach by itself.
type pinned []byte

// reserve makes it at least size bytes long, and may lose its contents.
func (p *pinned) reserve(api *driver.API, size int, flags uint32) error {
	if size <= len(*p) {
		return nil
	}
	size = max(size, len(*p)+len(*p)/2)
	p.free(api)
	var memory unsafe.Pointer
	if err := api.HostAlloc(&memory, size, flags); err != nil {
		return fmt.Errorf("cannot lock %s of the machine's memory for transfers: %w", mebibytes(size), err)
	}
	*p = unsafe.Slice((*byte)(memory), size)
	return nil
}

func (p *pinned) free(api *driver.API) {
	if *p != nil {
		warn(api.HostFree(pointerTo(*p)))
	}
	*p = nil
}

func pointerTo(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
