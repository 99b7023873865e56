package storage

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

// minCollection is how many shared bytes can pile up before the first collection.
const minCollection = 32 << 20

var collector pacer

// pacer runs Go's collector when shared bytes double. Go sees only the small
// header of a forgotten tensor, so left alone it would let gigabytes pile up.
type pacer struct {
	collecting sync.Mutex

	mu    sync.Mutex
	cycle cycle
	live  int
	// young is the part of live that was allocated since the latest collection began, which
	// that collection cannot free. It does not count as having survived, or each slow
	// collection would raise the goal of the next.
	young    int
	survived int // what the last collection found in use, or the least that was live since
}

// cycle counts the collections that have begun.
type cycle uint64

// grow counts size more bytes, and returns the cycle to give to shrink.
func (p *pacer) grow(size int) cycle {
	// The new block is certainly not garbage, so it is what came before that counts.
	switch live, goal := p.usage(); {
	case live > 2*goal: // allocation has outrun the collector
		p.collecting.Lock()
		if live, goal := p.usage(); live > goal { // else the one it waited for sufficed
			p.collect()
		}
		p.collecting.Unlock()
	case live > goal && p.collecting.TryLock():
		go func() {
			defer p.collecting.Unlock()
			p.collect()
		}()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live += size
	p.young += size
	return p.cycle
}

func (p *pacer) shrink(size int, allocated cycle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live -= size
	if allocated == p.cycle {
		p.young -= size
	}
	if p.live < p.survived/4 {
		p.survived = p.live
	}
}

// usage returns the live bytes, and the number past which a collection is due.
func (p *pacer) usage() (live, goal int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.live, max(2*p.survived, minCollection)
}

// Collect frees the blocks of the tensors that nothing refers to.
func Collect() {
	collector.collecting.Lock()
	defer collector.collecting.Unlock()
	collector.collect()
}

func (p *pacer) collect() {
	p.mu.Lock()
	p.cycle++
	p.young = 0
	p.mu.Unlock()

	runtime.GC()
	awaitCleanups()

	p.mu.Lock()
	p.survived = p.live - p.young
	p.mu.Unlock()
}

// awaitCleanups waits for the cleanups that are queued, but not for long: the
// program's own are in the same queue, and may block.
func awaitCleanups() {
	const timeout = 250 * time.Millisecond
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(counts)
	queued := counts[0].Value.Uint64()
	for start := time.Now(); counts[1].Value.Uint64() < queued && time.Since(start) < timeout; metrics.Read(counts) {
		time.Sleep(50 * time.Microsecond)
	}
}

// Live is the number of shared bytes that blocks hold.
func Live() int {
	live, _ := collector.usage()
	return live
}
