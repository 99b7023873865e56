package plugins

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/lists"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// accelerator is a Device that has memory of its own, and pins the host's, as the CUDA device does.
// A resident's region in a binding has no Data. See docs/protocol.md for the calls.
type accelerator interface {
	MemoryBytes() int
	Upload(id abi.SegmentID, source []byte) error
	Resize(id abi.SegmentID, capacity, size int) (refusal string, err error)
	Free(id abi.SegmentID)
	Discard(regions []abi.Region)
}

var errNoAccelerator = errors.New("the device has no memory of its own")

func (s *service) Upload(_ context.Context, request *devicepb.Copy) (*devicepb.Empty, error) {
	a, ok := s.device.(accelerator)
	if !ok {
		return nil, errNoAccelerator
	}
	source, err := s.segments.locate(protocol.DecodeRegion(request.Source))
	if err != nil {
		return nil, err
	}
	id := abi.SegmentID(request.Id)
	s.residents.take(id) // no job may read one that has failed half way
	if err := a.Upload(id, source); err != nil {
		return nil, err
	}
	s.residents.put(id, len(source))
	return &devicepb.Empty{}, nil
}

func (s *service) Resize(_ context.Context, request *devicepb.State) (*devicepb.Resized, error) {
	a, ok := s.device.(accelerator)
	if !ok {
		return nil, errNoAccelerator
	}
	id, capacity, size := abi.SegmentID(request.Id), int(request.Capacity), int(request.Size)
	if known, ok := s.residents.get(id); size < 0 || size > capacity || ok && known != capacity {
		return nil, fmt.Errorf("state %d cannot have %d of %d bytes", id, size, capacity)
	}
	refusal, err := a.Resize(id, capacity, size)
	if err == nil {
		s.residents.put(id, capacity)
	}
	return &devicepb.Resized{Refusal: validText(refusal)}, err
}

func (s *service) Free(_ context.Context, request *devicepb.ID) (*devicepb.Empty, error) {
	if a, ok := s.device.(accelerator); ok {
		s.residents.take(abi.SegmentID(request.Id))
		a.Free(abi.SegmentID(request.Id))
	}
	return &devicepb.Empty{}, nil
}

func (s *service) Discard(_ context.Context, request *devicepb.Regions) (*devicepb.Empty, error) {
	if a, ok := s.device.(accelerator); ok {
		a.Discard(lists.Map(request.Regions, protocol.DecodeRegion))
	}
	return &devicepb.Empty{}, nil
}

// locate finds the bytes of a region in a segment, and only checks one in a resident.
func (s *service) locate(r abi.Region) ([]byte, error) {
	size, ok := s.residents.get(r.Segment)
	if !ok {
		return s.segments.locate(r)
	}
	if r.Offset < 0 || r.Size < 0 || r.Size > size-r.Offset {
		return nil, fmt.Errorf("%d bytes at %d lie outside resident %d", r.Size, r.Offset, r.Segment)
	}
	return nil, nil
}
