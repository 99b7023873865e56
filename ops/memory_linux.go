package ops

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const canMap = true

const private = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE

// reserveAddresses returns an empty memory that never has to move as it grows.
func reserveAddresses() ([]byte, error) {
	all, err := unix.Mmap(-1, 0, addressSpace, unix.PROT_NONE, private)
	return all[:0], err
}

// dieOnFault has the kernel end the process, with no core, when a guest writes to a
// mapped input. Go's handler would run on the guest's stack, take it for a corrupt one
// of its own, and print whatever memory it found there.
func dieOnFault() error {
	// A limit of 1, unlike 0, also stops a core that would go to a pipe.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}) // it fails only if cores are off
	const signalSetSize = 8
	var defaultAction [4]uint64 // a struct sigaction of zeros
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), uintptr(unsafe.Pointer(&defaultAction)), 0, signalSetSize, 0, 0); errno != 0 {
		return os.NewSyscallError("rt_sigaction", errno)
	}
	return nil
}

func grow(memory []byte, size int) ([]byte, error) {
	if size == len(memory) {
		return memory, nil
	}
	return memory[:size], unix.Mprotect(memory[len(memory):size], unix.PROT_READ|unix.PROT_WRITE)
}

// mapShared puts the pages that start at shared in the place of pages.
func mapShared(pages, shared []byte, writable bool) error {
	// With an old size of 0, this makes a second mapping, and needs no descriptor.
	_, err := unix.MremapPtr(unsafe.Pointer(&shared[0]), 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)), unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED)
	if err != nil {
		return err
	}
	protection := unix.PROT_READ
	if writable {
		protection |= unix.PROT_WRITE
	}
	return unix.Mprotect(pages, protection)
}

// unmapShared makes pages private zeros.
func unmapShared(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)), unix.PROT_READ|unix.PROT_WRITE, private|unix.MAP_FIXED)
	return err
}
