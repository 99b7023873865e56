//go:build unix

package shm

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Commit makes the first size bytes of a reserved segment usable. Here they all are.
func (*Segment) Commit(int) error { return nil }

func mapAt(address unsafe.Pointer, file *os.File, size, protection, flags int) ([]byte, error) {
	start, err := unix.MmapPtr(int(file.Fd()), 0, address, uintptr(size), protection, flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

func (s *Segment) mapOver(data []byte) error {
	_, err := mapAt(unsafe.Pointer(&data[0]), s.file, len(data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	return err
}

func unmap(data []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(data)), uintptr(len(data))) // fails only if data is empty
}
