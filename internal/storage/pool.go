package storage

import (
	"math/bits"
	"os"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/internal/shm"
)

const (
	// slabSize is address space, not memory. It is large so that a device seldom
	// has a new segment to attach.
	slabSize = 1 << 30
	// Freed pages are kept for the next block, since a fault on shared memory
	// costs more than most kernels spend on a page. They go once the pool has been
	// quiet for this long, or when a budget needs the room.
	trimDelay = time.Second
	// A pool that is never quiet still drops what a burst left, this many delays on.
	maxTrimDelays = 30
)

var shared pool

// pool carves blocks from slabs. A slab is never unmapped, so that a slice kept
// past its time reads stale bytes and cannot fault. Its free pages go back to the OS.
type pool struct {
	mu        sync.Mutex
	slabs     []*slab
	warmBytes int
	watching  bool // a timer is running
	busy      bool // a block was taken since the timer last fired
}

type slab struct {
	segment *shm.Segment
	free    extents
	warm    extents // the part of free whose pages may still take memory
}

func (p *pool) take(size, alignment int) (*slab, int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slabs {
		if offset, ok := s.free.firstFit(size, alignment); ok {
			return s, offset, p.claim(s, extent{offset, offset + size})
		}
	}
	// Powers of two bound the number of slabs that ever larger blocks can make.
	capacity := max(slabSize, 1<<bits.Len(uint(size-1)))
	segment, err := shm.Reserve(capacity)
	if err != nil {
		return nil, 0, err
	}
	s := &slab{segment: segment, free: extents{{0, capacity}}}
	p.slabs = append(p.slabs, s)
	return s, 0, p.claim(s, extent{0, size})
}

func (p *pool) claim(s *slab, x extent) error {
	if err := s.segment.Commit(x.end); err != nil {
		return err
	}
	p.busy = true
	s.free.remove(x)
	p.warmBytes -= s.warm.remove(x)
	return nil
}

func (p *pool) give(s *slab, offset, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.free.add(extent{offset, offset + size})
	s.warm.add(extent{offset, offset + size})
	p.warmBytes += size
	if !p.watching {
		p.watching = true
		p.trimWhenQuiet(maxTrimDelays)
	}
}

func (p *pool) trimWhenQuiet(delaysLeft int) {
	p.busy = false
	time.AfterFunc(trimDelay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.watching = p.busy && delaysLeft > 0; p.watching {
			p.trimWhenQuiet(delaysLeft - 1)
		} else {
			p.trim()
		}
	})
}

// keepWarm trims the pool if more than limit freed bytes may still take memory.
func (p *pool) keepWarm(limit int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warmBytes > limit {
		p.trim()
	}
}

// trim gives the pages of freed blocks back to the OS.
func (p *pool) trim() {
	page := os.Getpagesize()
	for _, s := range p.slabs {
		for _, x := range s.warm {
			// A page at either end can go too, if the rest of it is free.
			around := s.free[s.free.after(x.start)]
			start, end := max(x.start-page+1, around.start), min(x.end+page-1, around.end)
			s.segment.Discard(start, end-start)
		}
		s.warm = s.warm[:0]
	}
	p.warmBytes = 0
}
