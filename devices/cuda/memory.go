package cuda

import (
	"fmt"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// use is what a part of the GPU's memory is for.
type use int

const (
	forWeights use = iota // and variables
	forRuns
	forPages
	uses
)

// runsShare is the part of what the weights leave that pages may not take, so that a step still fits when they are full.
const runsShare = 8

// memory holds all that the device allocates on the GPU to one limit.
type memory struct {
	api   *driver.API
	limit int
	// setting is the option that gave the limit.
	setting share

	mu   sync.Mutex
	used [uses]int
}

func (m *memory) open(setting share) error {
	var free, total int
	if err := m.api.MemoryInfo(&free, &total); err != nil {
		return err
	}
	if setting.bytes > total {
		return fmt.Errorf("option memory is %s, and the GPU has only %s: give less, or a share such as \"90%%\"",
			storage.FormatSize(setting.bytes), storage.FormatSize(total))
	}
	m.limit, m.setting = max(setting.of(free), 1), setting
	return nil
}

// take counts bytes, and has allocate get them from the driver.
func (m *memory) take(u use, size int, purpose string, allocate func() error) error {
	m.mu.Lock()
	used := m.used[forWeights] + m.used[forRuns] + m.used[forPages]
	if size > m.limit-used {
		m.mu.Unlock()
		return m.shortage(size, purpose, storage.FormatSize(used)+" of that is in use")
	}
	m.used[u] += size
	m.mu.Unlock()

	err := allocate()
	if err != nil {
		m.give(u, size)
	}
	if driver.StatusOf(err) == driver.OutOfMemory {
		return m.shortage(size, purpose, "the driver gives no more than the "+storage.FormatSize(used)+" in use; nvidia-smi shows who has the rest")
	}
	return err
}

func (m *memory) give(u use, size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used[u] -= size
}

// refusal says why the pages may not grow by a size, whatever the runs give back, or "" if they may.
func (m *memory) refusal(size int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := m.limit - m.used[forWeights]
	if room := left - left/runsShare; size > room-m.used[forPages] {
		return m.shortage(size, "more pages", fmt.Sprintf("the pages have %s of the %s that weights and runs leave",
			storage.FormatSize(m.used[forPages]), storage.FormatSize(room))).Error()
	}
	return ""
}

func (m *memory) shortage(size int, purpose, circumstance string) error {
	return abi.MemoryError(fmt.Sprintf("the GPU is out of memory: it needs %s for %s. The device's option memory allows %s, and %s",
		storage.FormatSize(size), purpose, m, circumstance))
}

func (m *memory) String() string {
	if m.setting.percent == 0 {
		return storage.FormatSize(m.limit)
	}
	return fmt.Sprintf("%s (%d%% of what was free)", storage.FormatSize(m.limit), m.setting.percent)
}

// block is memory on the GPU. The zero block is empty.
type block struct {
	address driver.Address
	size    int
	use     use
}

func (b *block) allocate(m *memory, u use, size int, purpose string) error {
	var address driver.Address
	err := m.take(u, size, purpose, func() error { return m.api.Alloc(&address, size) })
	if err == nil {
		*b = block{address, size, u}
	}
	return err
}

// grow replaces a stream's block, and loses its contents. It leaves room to spare if there is any,
// since the next run often needs a little more.
func (b *block) grow(m *memory, size int, purpose string) error {
	roomy := max(size, b.size+b.size/2)
	b.free(m)
	if roomy > size && b.allocate(m, forRuns, roomy, purpose) == nil {
		return nil
	}
	return b.allocate(m, forRuns, size, purpose)
}

func (b *block) free(m *memory) {
	if b.size > 0 {
		warn(m.api.Free(b.address))
		m.give(b.use, b.size)
	}
	*b = block{}
}
