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
	// smallSlabSize takes its place where the OS frees only whole segments, as gVisor and
	// macOS do. A larger block then has a slab to itself, and so can be freed.
	smallSlabSize = 16 << 20
	// Freed pages are kept for the next block, since a fault on shared memory
	// costs more than most kernels spend on a page. They go once the pool has been
	// quiet for this long, or when a budget needs the room.
	trimDelay = time.Second
	// A pool that is never quiet still drops what a burst left, this many delays on.
	maxTrimDelays = 30
)

var shared = pool{discards: sync.OnceValue(shm.CanDiscard)}

// pool carves blocks from slabs. A slab is never unmapped, so that a slice kept
// past its time reads stale bytes and cannot fault. Its free pages go back to the OS.
type pool struct {
	// discards reports whether the OS can free a part of a slab.
	discards func() bool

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

func (s *slab) size() int { return len(s.segment.Bytes()) }

func (p *pool) take(size, alignment int) (*slab, int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Powers of two bound the number of slabs that ever larger blocks can make.
	capacity := max(slabSize, 1<<bits.Len(uint(size-1)))
	if !p.discards() {
		capacity = max(smallSlabSize, 1<<bits.Len(uint(size-1)))
	}
	for _, s := range p.slabs {
		if !p.discards() && s.size() != capacity { // A small block must not keep a large slab in use.
			continue
		}
		if offset, ok := s.free.firstFit(size, alignment); ok {
			return s, offset, p.claim(s, extent{offset, offset + size})
		}
	}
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

// trimTo trims the pool if more than limit freed bytes may still take memory, and reports
// whether that sufficed.
func (p *pool) trimTo(limit int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warmBytes > limit {
		p.trim()
	}
	return p.warmBytes-smallSlabSize <= limit
}

// stranded returns the freed bytes that the OS will not take back. Like trimTo, it leaves
// out one small slab's worth, which the next blocks are likely to use again.
func (p *pool) stranded() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim()
	return max(p.warmBytes-smallSlabSize, 0)
}

// trim gives the pages of freed blocks back to the OS. Those that it refuses stay warm.
func (p *pool) trim() {
	for _, s := range p.slabs {
		if len(s.warm) > 0 && s.release() == nil {
			for _, x := range s.warm {
				p.warmBytes -= x.end - x.start
			}
			s.warm = s.warm[:0]
		}
	}
}

// release frees the slab's warm pages. If the OS cannot punch holes and the slab is
// empty, it swaps the slab's segment for a new one.
func (s *slab) release() (err error) {
	page := os.Getpagesize()
	for _, x := range s.warm {
		// A page at either end can go too, if the rest of it is free.
		around := s.free[s.free.after(x.start)]
		start, end := max(x.start-page+1, around.start), min(x.end+page-1, around.end)
		if err = s.segment.Discard(start, end-start); err != nil {
			break
		}
	}
	if err == nil || s.free[0] != (extent{0, s.size()}) {
		return err
	}
	fresh, err := s.segment.Replace()
	if err == nil {
		s.segment = fresh
	}
	return err
}
