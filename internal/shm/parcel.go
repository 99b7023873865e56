package shm

import "os"

// Parcel is a segment on its way to another process: the descriptor or handle of its
// memory, followed by a ring's wakers.
type Parcel []*os.File

// Close lets go of a parcel that is not given to [Adopt].
func (p Parcel) Close() {
	for _, file := range p {
		file.Close()
	}
}

const maxParcel = 1 + deviceWakers

// parcel is what a receiver gets copies of. It stays the segment's own.
func (s *Segment) parcel() Parcel {
	s.share()
	return append(Parcel{s.file}, s.wakers[:min(len(s.wakers), deviceWakers)]...)
}
