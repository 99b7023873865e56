package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW

func create(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("tenon", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	// An empty file cannot be mapped.
	if err = file.Truncate(int64(max(size, 1))); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, sizeSeals)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func seal(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SEAL)
	return os.NewSyscallError("sealing shared memory", err)
}

func mapFile(file *os.File) (data []byte, sealed bool, err error) {
	seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0)
	if err != nil || seals&sizeSeals != sizeSeals {
		// Reading a mapping whose file has shrunk raises SIGBUS.
		return nil, false, errors.New("the segment's size is not sealed")
	}
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	protection, flags := unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED
	if sealed = seals&unix.F_SEAL_WRITE != 0; sealed {
		// Kernels before 6.7 refuse even a read-only shared mapping of a sealed
		// file. A private one that is never written has the very same pages.
		protection, flags = unix.PROT_READ, unix.MAP_PRIVATE
	}
	data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), protection, flags)
	return data, sealed, err
}

func unmap(data []byte) { _ = unix.Munmap(data) } // fails only if data is no mapping

func discard(file *os.File, offset, size int) {
	// If this fails the pages merely stay in use.
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size))
}
