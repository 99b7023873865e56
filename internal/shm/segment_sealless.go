//go:build !linux || tenon_portable

package shm

import (
	"fmt"
	"io"
	"os"
)

// memory, where the OS has no seals, is sealed by giving up the only file through
// which it can be written.
type memory struct {
	file *os.File
	// readOnly takes the place of file then. Only the creator has it.
	readOnly *os.File
	commitment
}

func (m *memory) seal() error {
	if m.readOnly == nil {
		return fmt.Errorf("sealing shared memory: %w", os.ErrPermission)
	}
	m.file.Close()
	m.file, m.readOnly = m.readOnly, nil
	return nil
}

func (*memory) share() {}

func (m *memory) close() { Parcel{m.file, m.readOnly}.Close() }

// writer writes through a mapping, since these files take no other writes.
func (s *Segment) writer() (io.WriterAt, error) {
	if err := s.mapFile(); err != nil {
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	return mappingWriter(s.data), nil
}

type mappingWriter []byte

func (m mappingWriter) WriteAt(data []byte, offset int64) (int, error) {
	if offset < 0 || offset > int64(len(m)-len(data)) {
		return 0, fmt.Errorf("%d bytes at %d lie outside a segment of %d", len(data), offset, len(m))
	}
	return copy(m[offset:], data), nil
}
