package cuda

import (
	"sync"
	"time"
)

const (
	keepalivePeriod = 400 * time.Millisecond
	// waitTimeout is how long the GPU may take over one wait before it counts as hung.
	waitTimeout = time.Minute
)

// keepalive tells the host that a thread is alive while it sleeps in the driver, where the host
// would see a process that neither computes nor answers.
type keepalive struct {
	mu      sync.Mutex
	timer   *time.Timer
	advance func()
	ticks   int
}

// begin may be called again, to restart the timeout.
func (k *keepalive) begin(advance func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	idle := k.ticks == 0
	k.advance, k.ticks = advance, int(waitTimeout/keepalivePeriod)
	if k.timer == nil {
		k.timer = time.AfterFunc(keepalivePeriod, k.tick)
	} else if idle {
		k.timer.Reset(keepalivePeriod)
	}
}

func (k *keepalive) tick() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ticks > 0 {
		k.ticks--
		k.advance()
		k.timer.Reset(keepalivePeriod)
	}
}

func (k *keepalive) end() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ticks = 0
	k.timer.Stop()
}
