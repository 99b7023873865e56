package workers

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// bell wakes one helper, once for each time that it waits.
//
// Linux often queues a woken thread behind the one that woke it, even beside an idle
// core, and the helper then misses the job. So the ringer bars its own core to the
// helper until it is awake. A channel would wake some other thread first.
type bell struct {
	state atomic.Uint32
	// These are set before the state is waiting.
	thread  int
	allowed unix.CPUSet
	// barred is set before the state is rung.
	barred bool
}

const (
	quiet = iota
	waiting
	rung

	futexWait = 128 // both private to the process
	futexWake = 129
)

func newBell() *bell { return &bell{} }

// Affinity is only a help, so failing to read or set it is no error.

func (b *bell) wait() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	b.thread = unix.Gettid()
	if unix.SchedGetaffinity(0, &b.allowed) != nil {
		b.allowed.Zero()
	}
	b.state.CompareAndSwap(quiet, waiting)
	for b.state.Load() == waiting {
		b.futex(futexWait, waiting)
	}
	if b.barred {
		_ = unix.SchedSetaffinity(0, &b.allowed)
	}
	b.barred = false
	b.state.Store(quiet)
}

func (b *bell) ring() {
	if b.state.Load() == waiting && b.allowed.Count() > 1 {
		var core uint32
		_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
		others := b.allowed
		others.Clear(int(core))
		b.barred = unix.SchedSetaffinity(b.thread, &others) == nil
	}
	if b.state.Swap(rung) == waiting {
		b.futex(futexWake, 1)
	}
}

// futex can fail only by returning early, which wait allows for.
func (b *bell) futex(operation, value uintptr) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.state)), operation, value, 0, 0, 0)
}

func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
