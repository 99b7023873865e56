package cuda

import (
	"sync"
	"time"
)

const (
	vigilPeriod = 400 * time.Millisecond
	// patience is how long the GPU may take over one wait before it counts as hung.
	patience = time.Minute
)

// vigil tells the host that a thread is alive while it sleeps in the driver, where the host
// would see a process that neither computes nor answers.
type vigil struct {
	mu      sync.Mutex
	timer   *time.Timer
	advance func()
	ticks   int
}

// begin may be called again, to renew the patience.
func (v *vigil) begin(advance func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	idle := v.ticks == 0
	v.advance, v.ticks = advance, int(patience/vigilPeriod)
	if v.timer == nil {
		v.timer = time.AfterFunc(vigilPeriod, v.tick)
	} else if idle {
		v.timer.Reset(vigilPeriod)
	}
}

func (v *vigil) tick() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ticks > 0 {
		v.ticks--
		v.advance()
		v.timer.Reset(vigilPeriod)
	}
}

func (v *vigil) end() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ticks = 0
	v.timer.Stop()
}
