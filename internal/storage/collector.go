package storage

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// minCollection is how many shared bytes can pile up before the first collection.
const minCollection = 32 << 20

var collector pacer

// pacer runs Go's collector when shared bytes double. Go sees only the small
// header of a forgotten tensor, so left alone it would let gigabytes pile up.
type pacer struct {
	live     atomic.Int64
	survived atomic.Int64 // live after the last collection, or the least since
	mu       sync.Mutex   // held during a collection
}

func (p *pacer) grow(size int) {
	// The new block is certainly not garbage, so it is what came before that counts.
	before := p.live.Add(int64(size)) - int64(size)
	switch goal := max(2*p.survived.Load(), minCollection); {
	case before > 2*goal: // allocation has outrun the collector
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.live.Load() > 4*p.survived.Load() { // else the one it waited for sufficed
			p.collect()
		}
	case before > goal && p.mu.TryLock():
		go func() {
			defer p.mu.Unlock()
			p.collect()
		}()
	}
}

func (p *pacer) shrink(size int) {
	if live := p.live.Add(-int64(size)); live < p.survived.Load()/4 {
		p.survived.Store(live)
	}
}

// Collect frees the blocks of the tensors that nothing refers to.
func Collect() {
	collector.mu.Lock()
	defer collector.mu.Unlock()
	collector.collect()
}

func (p *pacer) collect() {
	runtime.GC()
	awaitCleanups()
	p.survived.Store(p.live.Load())
}

// awaitCleanups waits for the cleanups that are queued, but not for long: the
// program's own are in the same queue, and may block.
func awaitCleanups() {
	const patience = 250 * time.Millisecond
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(counts)
	queued := counts[0].Value.Uint64()
	for start := time.Now(); counts[1].Value.Uint64() < queued && time.Since(start) < patience; metrics.Read(counts) {
		time.Sleep(50 * time.Microsecond)
	}
}

// Live is the number of shared bytes that blocks hold.
func Live() int { return int(collector.live.Load()) }
