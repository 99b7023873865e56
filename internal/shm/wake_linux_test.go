//go:build !tenon_portable

package shm

import (
	"runtime"
	"sync/atomic"
	"testing"
)

// The sleep goes round Go's usual entry to a system call, so a mistake there would hang the collector.
func TestALongSleepLetsTheCollectorRun(t *testing.T) {
	var b bell
	var rung atomic.Bool
	woken := make(chan bool)
	go func() {
		b.await(waker{}, true, rung.Load)
		woken <- rung.Load()
	}()
	for b.asleep.Load() == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	rung.Store(true)
	b.ring(waker{})
	if !<-woken {
		t.Error("the sleeper woke before its bell")
	}
}
