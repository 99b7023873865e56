//go:build !tenon_portable

package shm

import (
	"math"
	"sync/atomic"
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
func (waker) sleep(word *atomic.Uint32, seen uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(seen), 0, 0, 0)
}

func (waker) wake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

func (w waker) interrupt(word *atomic.Uint32) { w.wake(word) }

// yield lets the other side run if it is waiting for this very core.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
