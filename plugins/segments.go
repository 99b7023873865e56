package plugins

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// segments is the shared memory that the host has attached.
type segments struct {
	table[abi.SegmentID, *shm.Segment]
	arrivals chan arrival
}

// arrival is a descriptor that waits for its Attach call. The host sends one at a time.
type arrival struct {
	id   abi.SegmentID
	file *os.File // nil if this process is out of descriptors
}

// receive reads descriptors until the host closes the socket.
func (s *segments) receive(socket *net.UnixConn) {
	for {
		var id [8]byte
		_, file, err := shm.Receive(socket, id[:])
		if err != nil {
			return
		}
		s.arrivals <- arrival{abi.SegmentID(binary.LittleEndian.Uint64(id[:])), file}
	}
}

// await maps the segment that the host sent ahead of an Attach call.
func (s *segments) await(ctx context.Context, id abi.SegmentID) (*shm.Segment, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case a := <-s.arrivals:
			switch {
			case a.id != id:
				a.file.Close() // its call was abandoned
			case a.file == nil:
				return nil, errors.New("the segment's descriptor did not arrive: too many open files?")
			default:
				return shm.Adopt(a.file)
			}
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
	return data[r.Offset : r.Offset+r.Size : r.Offset+r.Size], nil
}
