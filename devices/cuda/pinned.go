package cuda

import (
	"fmt"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/internal/storage"
)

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
		return fmt.Errorf("cannot lock %s of the machine's memory for transfers: %w", storage.FormatSize(size), err)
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
