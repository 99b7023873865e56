//go:build darwin || (linux && tenon_portable)

package shm

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// socketPair makes streams: macOS has no packet sockets, and its datagrams have no end of file.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock() // so that no child inherits them meanwhile
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}
