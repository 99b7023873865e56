//go:build darwin || (linux && tenon_portable)

package shm

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A ring has a pair of sockets: the device's, and then the host's. Each side sleeps
// by reading its own, and wakes the other by writing a byte to it.
const deviceWakers = 1

type waker struct{ socket *os.File }

func newWakers() (Parcel, error) {
	fds, err := socketPair()
	if err != nil {
		return nil, err
	}
	// A file that does not block has deadlines, and so has the device's copy of it.
	err = errors.Join(unix.SetNonblock(fds[0], true), unix.SetNonblock(fds[1], true))
	return Parcel{os.NewFile(uintptr(fds[0]), "bell"), os.NewFile(uintptr(fds[1]), "bell")}, err
}

func deviceWaker(sockets Parcel) waker { return waker{sockets[0]} }
func hostWaker(sockets Parcel) waker   { return waker{sockets[1]} }

func (w waker) sleep(word *atomic.Uint32, seen uint32, _ bool) {
	_ = w.socket.SetReadDeadline(time.Time{})
	if word.Load() != seen { // or that would have undone an interruption
		return
	}
	var rings [64]byte
	if _, err := w.socket.Read(rings[:]); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		time.Sleep(time.Millisecond) // the other end is shut, so all that is left is to poll
	}
}

// wake never waits: if the socket is full, the other side has bytes enough to wake it.
func (w waker) wake(*atomic.Uint32) {
	if raw, err := w.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.Write(int(fd), []byte{1}) })
	}
}

func (w waker) interrupt(*atomic.Uint32) { _ = w.socket.SetReadDeadline(time.Unix(1, 0)) }

func yield() { runtime.Gosched() }
