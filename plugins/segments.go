package plugins

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// segments is the shared memory that the host has attached.
type segments struct {
	table[abi.SegmentID, *shm.Segment]
	arrivals chan arrival
}

// arrival is a segment that waits for its Attach call. The host sends one at a time.
type arrival struct {
	id     abi.SegmentID
	parcel shm.Parcel
}

// receive reads segments until the host closes the link.
func (s *segments) receive(link shm.Link) {
	for {
		var id [8]byte
		_, parcel, err := link.Receive(id[:])
		if err != nil {
			return
		}
		s.arrivals <- arrival{abi.SegmentID(binary.LittleEndian.Uint64(id[:])), parcel}
	}
}

// await maps the segment that the host sent ahead of an Attach call.
func (s *segments) await(ctx context.Context, id abi.SegmentID) (*shm.Segment, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case a := <-s.arrivals:
			if a.id == id {
				return shm.Adopt(a.parcel)
			}
			a.parcel.Close() // its call was abandoned
		}
	}
}

func (s *segments) locate(r abi.Region) ([]byte, error) {
	segment, ok := s.get(r.Segment)
	if !ok {
		return nil, fmt.Errorf("segment %d is not attached", r.Segment)
	}
	data := segment.Bytes()
	if r.Offset < 0 || r.Size < 0 || r.Size > len(data)-r.Offset {
		return nil, fmt.Errorf("%d bytes at %d lie outside segment %d", r.Size, r.Offset, r.Segment)
	}
	// The host has committed these pages, but Wine shows that to no other process.
	end := r.Offset + r.Size
	return data[r.Offset:end:end], segment.Commit(end)
}
