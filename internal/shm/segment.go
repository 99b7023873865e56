// Package shm is memory that processes share: segments, the command rings that
// lie in them, and the socket that passes them to another process.
package shm

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
)

// Segment is a mapped piece of shared memory. It has no name, so it lasts exactly
// as long as some process holds it, and no holder can change its size.
type Segment struct {
	id     abi.SegmentID
	file   *os.File
	data   []byte
	sealed bool

	mu       sync.Mutex
	watchers map[any]func()
}

var lastID atomic.Uint64

// New returns a writable segment of zeros. A page takes memory once it is touched.
func New(size int) (*Segment, error) {
	file, err := create(size)
	if err != nil {
		return nil, fmt.Errorf("creating %d bytes of shared memory: %w", size, err)
	}
	return Adopt(file)
}

// NewSealed returns a segment that holds what fill writes, and that no process
// can write to afterwards. Writing through the file spares a fault for each page.
func NewSealed(size int, fill func(io.WriterAt) error) (*Segment, error) {
	file, err := create(size)
	if err != nil {
		return nil, fmt.Errorf("creating %d bytes of shared memory: %w", size, err)
	}
	if err = fill(file); err == nil {
		err = seal(file)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return Adopt(file)
}

// Adopt maps a segment that another process sent, and takes over the file.
func Adopt(file *os.File) (*Segment, error) {
	data, sealed, err := mapFile(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	return &Segment{id: abi.SegmentID(lastID.Add(1)), file: file, data: data, sealed: sealed}, nil
}

// ID names the segment within this process and to its devices.
func (s *Segment) ID() abi.SegmentID { return s.id }

// Bytes is the mapping, which is valid until Close or Seal.
func (s *Segment) Bytes() []byte { return s.data }

// Sealed reports whether the segment is immutable, and so mapped read-only.
func (s *Segment) Sealed() bool { return s.sealed }

// Seal makes a segment that no other process has seen immutable. Sealing fails
// while a writable mapping exists, so the mapping is replaced.
func (s *Segment) Seal() (err error) {
	unmap(s.data)
	s.data = nil
	if err = seal(s.file); err == nil {
		s.data, s.sealed, err = mapFile(s.file)
	}
	return err
}

// Discard gives the whole pages of a range back to the OS. They then read as zeros.
func (s *Segment) Discard(offset, size int) {
	page := os.Getpagesize()
	start, end := (offset+page-1)/page*page, (offset+size)/page*page
	if start < end {
		discard(s.file, start, end-start)
	}
}

// Watch has closed called when the segment closes, in place of any earlier
// function of the same watcher. A nil function only removes that one.
func (s *Segment) Watch(watcher any, closed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closed == nil {
		delete(s.watchers, watcher)
		return
	}
	if s.watchers == nil {
		s.watchers = map[any]func(){}
	}
	s.watchers[watcher] = closed
}

// Close lets go of this process's hold.
func (s *Segment) Close() {
	s.mu.Lock()
	watchers := s.watchers
	s.watchers = nil
	s.mu.Unlock()
	for _, closed := range watchers {
		closed()
	}
	unmap(s.data)
	s.data = nil
	s.file.Close()
}
