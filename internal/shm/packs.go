package shm

import (
	"sync/atomic"
	"unsafe"
)

// NewPackSegment reserves a segment in which a device keeps packed weights. Its first eight
// bytes say how much of it the device uses, and the rest is laid out by the device.
func NewPackSegment(size int) (*Segment, error) {
	s, err := Reserve(size)
	if err != nil {
		return nil, err
	}
	if err := s.Commit(8); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// PackedBytes is how much of a pack segment is in use.
func (s *Segment) PackedBytes() int { return int(min(s.packedBytes().Load(), uint64(len(s.data)))) }

// GrowPacks makes the first size bytes of a pack segment usable, and counts them as in use.
func (s *Segment) GrowPacks(size int) error {
	if err := s.Commit(size); err != nil {
		return err
	}
	s.packedBytes().Store(uint64(max(size, s.PackedBytes())))
	return nil
}

func (s *Segment) packedBytes() *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(unsafe.SliceData(s.data)))
}
