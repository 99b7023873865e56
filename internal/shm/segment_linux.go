//go:build !tenon_portable

package shm

import (
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW

// memory is a memfd.
type memory struct{ file *os.File }

func (m *memory) create(size int, _ bool) error {
	fd, err := unix.MemfdCreate("tenon", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	m.file = os.NewFile(uintptr(fd), "shared memory")
	if err := m.file.Truncate(int64(size)); errors.Is(err, unix.EFBIG) {
		return errors.New("it is larger than this process's limit on the size of a file, which counts shared memory too: raise `ulimit -f`")
	} else if err != nil {
		return err
	}
	return m.addSeals(sizeSeals)
}

func (m *memory) addSeals(seals int) error {
	_, err := unix.FcntlInt(m.file.Fd(), unix.F_ADD_SEALS, seals)
	return os.NewSyscallError("sealing shared memory", err)
}

func (m *memory) seal() error { return m.addSeals(unix.F_SEAL_WRITE | unix.F_SEAL_SEAL) }

// share keeps a receiver from adding seals, after which no other could map the segment.
func (m *memory) share() { _ = m.addSeals(unix.F_SEAL_SEAL) } // fails only if that is done

func (m *memory) close() { m.file.Close() }

// writer writes through the file, which spares a fault for each page.
func (s *Segment) writer() (io.WriterAt, error) { return s.file, nil }

func (s *Segment) mapFile() error {
	seals, err := unix.FcntlInt(s.file.Fd(), unix.F_GET_SEALS, 0)
	if err != nil || seals&sizeSeals != sizeSeals {
		// Reading a mapping whose file has shrunk raises SIGBUS.
		return errors.New("the segment's size is not sealed")
	}
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	protection, flags := unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED
	if s.sealed = seals&unix.F_SEAL_WRITE != 0; s.sealed {
		// Kernels before 6.7 refuse even a read-only shared mapping of a sealed
		// file. A private one that is never written has the very same pages.
		protection, flags = unix.PROT_READ, unix.MAP_PRIVATE
	}
	s.data, err = mapAt(hugePageHint(int(info.Size())), s.file, int(info.Size()), protection, flags)
	return err
}

// hugePageHint returns a free address at which a mapping can have huge pages, or nil for a small
// one. Linux aligns only the mappings that it gives huge pages unasked.
func hugePageHint(size int) unsafe.Pointer {
	const hugePage = 2 << 20
	if size < hugePage {
		return nil
	}
	room, err := unix.MmapPtr(-1, 0, nil, uintptr(size+hugePage), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	_ = unix.MunmapPtr(room, uintptr(size+hugePage)) // It was just mapped.
	return unsafe.Add(room, -uintptr(room)&(hugePage-1))
}

func (s *Segment) discard(offset, size int) error {
	return unix.Fallocate(int(s.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size))
}
