package ops

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	pageSize     = storage.PageSize
	addressSpace = 1 << 32
)

// memory is a guest's linear memory.
type memory struct {
	bytes []byte
	// limit bounds its size, apart from what is lent to the window.
	limit, lent int
}

func (m *memory) open() (err error) {
	if m.bytes, err = reserveAddresses(); err != nil {
		return fmt.Errorf("reserving the op's address space: %w", err)
	}
	return dieOnFault()
}

// Allocate makes m the memory of the one instance.
func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Free does nothing, since the instance lasts as long as the process.
func (*memory) Free() {}

// Reallocate stops a guest that goes past its limit. Merely refusing would leave the
// cause to each language's allocator to report, or to ignore.
func (m *memory) Reallocate(size uint64) []byte {
	if own := int(size) - m.lent; own > m.limit {
		panic(fmt.Errorf("it grew its memory to %s, past its limit of %s", storage.FormatSize(own), storage.FormatSize(m.limit)))
	}
	grown, err := grow(m.bytes, int(size))
	if err != nil {
		panic(fmt.Errorf("growing its memory to %s: %w", storage.FormatSize(int(size)), err))
	}
	m.bytes = grown
	return grown
}
