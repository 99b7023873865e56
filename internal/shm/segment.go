// Package shm gives the host and its plugins memory to share: a [Segment], the command
// rings that lie in segments, and the [Link] that passes one to another process.
package shm

import (
	"errors"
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
	memory
	id     abi.SegmentID
	data   []byte
	sealed bool
	// wakers are what the two ends of a ring sleep on, where that is not the memory itself.
	wakers Parcel

	mu       sync.Mutex
	watchers map[any]func()
}

var (
	lastID atomic.Uint64
	// discards counts this process's discards, for [Executor.Discards].
	discards atomic.Uint64
)

// New returns a writable segment of zeros. A page takes memory once it is touched.
func New(size int) (*Segment, error) { return writable(size, false) }

// Reserve is New for a segment that may stay mostly unused, and so must not count in
// full against the system's limit. Only what has been given to [Segment.Commit] may be touched.
func Reserve(size int) (*Segment, error) { return writable(size, true) }

func writable(size int, reserved bool) (*Segment, error) {
	s, err := blank(size, reserved)
	if err != nil {
		return nil, err
	}
	return s.mapped()
}

// NewSealed returns a segment that holds what fill writes, and that no process
// can write to afterwards. Its ID is new, or that of a closed segment with the same content.
func NewSealed(id abi.SegmentID, size int, fill func(io.WriterAt) error) (*Segment, error) {
	s, err := blank(size, false)
	if err != nil {
		return nil, err
	}
	s.id = id
	to, err := s.writer()
	if err == nil {
		err = fill(to)
	}
	if err == nil {
		err = s.Seal()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Adopt maps a segment that another process sent, and takes over the parcel.
func Adopt(p Parcel) (*Segment, error) {
	if len(p) == 0 {
		return nil, errors.New("the segment's descriptor did not arrive: too many open files?")
	}
	s := &Segment{id: NewID(), wakers: p[1:]}
	s.file = p[0]
	return s.mapped()
}

// blank returns a segment that is not mapped yet.
func blank(size int, reserved bool) (*Segment, error) {
	s := &Segment{id: NewID()}
	if err := s.create(max(size, 1), reserved); err != nil { // nothing empty can be mapped
		s.Close()
		return nil, fmt.Errorf("creating %d bytes of shared memory: %w", size, err)
	}
	return s, nil
}

// NewID returns an ID that no segment has had.
func NewID() abi.SegmentID { return abi.SegmentID(lastID.Add(1)) }

// mapped maps the segment, or else closes it.
func (s *Segment) mapped() (*Segment, error) {
	if err := s.mapFile(); err != nil {
		s.Close()
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	return s, nil
}

// ID names the segment within this process and to its devices.
func (s *Segment) ID() abi.SegmentID { return s.id }

// Bytes is the mapping, which is valid until Close or Seal.
func (s *Segment) Bytes() []byte { return s.data }

// Sealed reports whether the segment is immutable, and so mapped read-only.
func (s *Segment) Sealed() bool { return s.sealed }

// Seal makes a segment that no other process has seen immutable. Sealing fails
// while a writable mapping exists, so the mapping is replaced.
func (s *Segment) Seal() error {
	unmap(s.data)
	s.data = nil
	if err := s.seal(); err != nil {
		return err
	}
	return s.mapFile()
}

// Discard lets the OS take back the whole pages of a range, whose contents are then
// arbitrary. If it fails, they stay in use.
func (s *Segment) Discard(offset, size int) error {
	page := os.Getpagesize()
	start, end := (offset+page-1)/page*page, (offset+size)/page*page
	if start >= end {
		return nil
	}
	if err := s.discard(start, end-start); err != nil {
		return err
	}
	discards.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	for watcher := range s.watchers {
		if w, ok := watcher.(DiscardWatcher); ok {
			w.Discarded(abi.Region{Segment: s.id, Offset: start, Size: end - start})
		}
	}
	return nil
}

// DiscardWatcher is a watcher, in the sense of [Segment.Watch], that also hears of discards.
type DiscardWatcher interface {
	// Discarded is called before [Segment.Discard] returns, and must not wait.
	Discarded(abi.Region)
}

// CanDiscard reports whether [Segment.Discard] works here. It does not under gVisor or on macOS.
func CanDiscard() bool {
	s, err := New(os.Getpagesize())
	if err != nil {
		return true // The next segment will fail too, and say why.
	}
	defer s.Close()
	return s.discard(0, len(s.data)) == nil
}

// Replace closes a writable segment, and returns a new one of zeros at the same address.
// That frees its pages where Discard cannot, and a slice kept too long still does not fault.
func (s *Segment) Replace() (*Segment, error) {
	fresh, err := blank(len(s.data), true)
	if err != nil {
		return nil, err
	}
	if err := fresh.mapOver(s.data); err != nil {
		fresh.Close()
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	fresh.data, s.data = s.data, nil
	s.Close()
	return fresh, nil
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
	s.close()
	s.wakers.Close()
}
