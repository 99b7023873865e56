package shm

import (
	"os"
	"syscall"
	"unsafe"
)

// These are shm_open and shm_unlink, for which Go has no wrappers.

func openNamed(name string, flags int) (*os.File, error) {
	text := append([]byte(name), 0)
	fd, _, errno := syscall.Syscall(syscall.SYS_SHM_OPEN, uintptr(unsafe.Pointer(&text[0])), uintptr(flags), 0o600)
	if errno != 0 {
		return nil, os.NewSyscallError("shm_open", errno)
	}
	return os.NewFile(fd, "shared memory"), nil // it is closed on exec already
}

func unlinkNamed(name string) error {
	text := append([]byte(name), 0)
	if _, _, errno := syscall.Syscall(syscall.SYS_SHM_UNLINK, uintptr(unsafe.Pointer(&text[0])), 0, 0); errno != 0 {
		return os.NewSyscallError("shm_unlink", errno)
	}
	return nil
}
