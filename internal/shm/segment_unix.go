//go:build unix

package shm

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Commit makes the first size bytes of a reserved segment usable. Here they all are.
func (*Segment) Commit(int) error { return nil }

func (s *Segment) mapOver(data []byte) error {
	_, err := unix.MmapPtr(int(s.file.Fd()), 0, unsafe.Pointer(&data[0]), uintptr(len(data)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	return err
}

func unmap(data []byte) { _ = unix.Munmap(data) } // fails only if data is no mapping
