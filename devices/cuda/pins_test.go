package cuda

import (
	"slices"
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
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
		p.release([]*pin{p.acquire(1, 0)})
		busy := p.acquire(2, 0)

		go func() { warn(p.dropIdle()) }()
		synctest.Wait()
		if !p.mu.TryLock() {
			close(gpuIdle)
			t.Fatal("the lock is held while the driver waits")
		}
		p.mu.Unlock()
		if p.acquire(1, 0) != nil {
			t.Error("a pin was given out while it was being unregistered")
		}
		if p.acquire(2, 0) != busy {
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

func TestADiscardUnregistersOnlyWhatItTouches(t *testing.T) {
	memory, dropped := make([]byte, 5*pinSize), []int(nil)
	p := &pins{api: &driver.API{
		HostRegister: func(unsafe.Pointer, int, uint32) error { return nil },
		HostUnregister: func(at unsafe.Pointer) error {
			dropped = append(dropped, int(uintptr(at)-uintptr(pointerTo(memory)))/pinSize)
			return nil
		},
	}}
	wantDropped := func(when string, want ...int) {
		t.Helper()
		if slices.Sort(dropped); !slices.Equal(dropped, want) {
			t.Errorf("%s, the pieces %v were unregistered, want %v", when, dropped, want)
		}
		dropped = nil
	}
	p.attach(1, memory[:4*pinSize])
	p.attach(2, memory[4*pinSize:])
	p.release([]*pin{p.acquire(1, 0), p.acquire(1, pinSize), p.acquire(1, 3*pinSize), p.acquire(2, 0)})
	busy := p.acquire(1, 2*pinSize)

	p.outdate([]abi.Region{{Segment: 1, Offset: pinSize, Size: 2 * pinSize}})
	warn(p.dropOutdated())
	wantDropped("after a discard", 1)
	if p.acquire(1, 2*pinSize) != nil {
		t.Error("a later job was given an outdated pin")
	}
	p.release([]*pin{busy})
	p.release([]*pin{p.acquire(1, 2*pinSize)})
	wantDropped("once its job had ended", 2)
	p.count(1)
	wantDropped("after a discard of unknown place", 0, 2, 3, 4)
}
