package cuda

import (
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

func TestSlowUnregisteringHoldsUpOnlyADetach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gpuIdle := make(chan struct{})
		p := &pins{api: &driver.API{
			HostRegister:   func(unsafe.Pointer, int, uint32) error { return nil },
			HostUnregister: func(unsafe.Pointer) error { <-gpuIdle; return nil },
		}}
		p.attach(1, make([]byte, pinSize))
		p.attach(2, make([]byte, pinSize))
		p.release([]*pin{p.acquire(1, 0, 0)})
		busy := p.acquire(2, 0, 0)

		go func() { warn(p.dropIdle()) }()
		synctest.Wait()
		if !p.mu.TryLock() {
			close(gpuIdle)
			t.Fatal("the lock is held while the driver waits")
		}
		p.mu.Unlock()
		if p.acquire(1, 0, 0) != nil {
			t.Error("a pin was given out while it was being unregistered")
		}
		if p.acquire(2, 0, 0) != busy {
			t.Error("a pin in use was lost")
		}

		detached := make(chan error, 1)
		go func() { detached <- p.detach(1) }()
		synctest.Wait()
		if len(detached) > 0 {
			t.Error("the segment could be unmapped while it was registered")
		}
		close(gpuIdle)
		if err := <-detached; err != nil {
			t.Error(err)
		}
	})
}
