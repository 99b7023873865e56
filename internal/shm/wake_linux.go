//go:build !tenon_portable

package shm

import (
	"math"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These lack FUTEX_PRIVATE_FLAG, since the other side is another process.
const (
	futexWait = 0
	futexWake = 1
)

// A futex needs nothing but the ring's own memory.
const deviceWakers = 0

type waker struct{}

func newWakers() (Parcel, error) { return nil, nil }
func hostWaker(Parcel) waker     { return waker{} }
func deviceWaker(Parcel) waker   { return waker{} }

// sleep blocks while word is seen, or less long. It is not a RawSyscall, which
// would hold up the scheduler and the collector.
func (waker) sleep(word *atomic.Uint32, seen uint32, long bool) {
	if long {
		sleepQuietly(word, seen)
		return
	}
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(seen), 0, 0, 0)
}

// sleepQuietly tells Go's scheduler that it will block, which costs some 20 µs. In an ordinary system
// call a goroutine keeps its processor for 10 ms. Meanwhile Go's monitor thread wakes dozens of
// times, and each time takes a core from the device's kernels.
//
//go:nosplit
//go:norace
func sleepQuietly(word *atomic.Uint32, seen uint32) {
	entersyscallblock()
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(seen), 0, 0, 0)
	exitsyscall()
}

// The runtime promises to keep these two, since gVisor calls them.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

func (waker) wake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

func (w waker) interrupt(word *atomic.Uint32) { w.wake(word) }

// yield lets the other side run if it is waiting for this very core.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
