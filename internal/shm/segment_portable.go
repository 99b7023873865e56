//go:build darwin || (linux && tenon_portable)

package shm

import (
	"crypto/rand"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// commitment is nothing here, since a page counts only once it is touched.
type commitment struct{}

// create makes a POSIX shared memory object, whose size macOS lets be set only once.
// It has a name just long enough to be opened twice.
func (m *memory) create(size int, _ bool) (err error) {
	name := "/tn" + rand.Text()[:26] // macOS takes 31 bytes
	if m.file, err = openNamed(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL); err != nil {
		return err
	}
	m.readOnly, err = openNamed(name, unix.O_RDONLY)
	if err := errors.Join(err, unlinkNamed(name)); err != nil {
		return err
	}
	return m.file.Truncate(int64(size))
}

func (s *Segment) mapFile() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.data, err = mapAt(nil, s.file, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if s.sealed = errors.Is(err, os.ErrPermission); s.sealed {
		s.data, err = mapAt(nil, s.file, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	return err
}

// discard fails: macOS cannot free part of an object that is shared.
func (*Segment) discard(int, int) error { return errors.ErrUnsupported }
