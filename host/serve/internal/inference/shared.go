package inference

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/region"
)

// The parameters of a tensor in shared memory.
const (
	regionKey = "shared_memory_region"
	offsetKey = "shared_memory_offset"
	sizeKey   = "shared_memory_byte_size"
)

var errNoSharing = status.Error(codes.PermissionDenied, "shared memory is off: set shared_memory in the config's [serve]")

// spanOf returns nil for a tensor that is not in shared memory.
func (s *Service) spanOf(p Parameters) (*region.Span, error) {
	name, shared := p[regionKey]
	if !shared {
		return nil, nil
	}
	if !s.Settings().SharedMemory {
		return nil, errNoSharing
	}
	offset, offsetErr := p.Count(offsetKey)
	size, sizeErr := p.Count(sizeKey)
	if err := cmp.Or(offsetErr, sizeErr); err != nil {
		return nil, err
	}
	return s.regions.Span(name.GetStringParam(), uint64(offset), uint64(size))
}

// SystemSharedMemoryRegister opens a client's region.
func (s *Service) SystemSharedMemoryRegister(_ context.Context, r *pb.Region) (*pb.Empty, error) {
	if !s.Settings().SharedMemory {
		return nil, errNoSharing
	}
	if err := s.regions.Register(region.Info{Name: r.GetName(), Key: r.GetKey(), Offset: r.GetOffset(), Size: r.GetByteSize()}); err != nil {
		return nil, about("region", r.GetName(), err)
	}
	return &pb.Empty{}, nil
}

// SystemSharedMemoryUnregister forgets one region, or all.
func (s *Service) SystemSharedMemoryUnregister(_ context.Context, r *pb.RegionName) (*pb.Empty, error) {
	s.regions.Unregister(r.GetName())
	return &pb.Empty{}, nil
}

// SystemSharedMemoryStatus describes one region, or all.
func (s *Service) SystemSharedMemoryStatus(_ context.Context, r *pb.RegionName) (*pb.Regions, error) {
	regions := map[string]*pb.Region{}
	for _, info := range s.regions.List(r.GetName()) {
		regions[info.Name] = &pb.Region{Name: info.Name, Key: info.Key, Offset: info.Offset, ByteSize: info.Size}
	}
	if r.GetName() != "" && len(regions) == 0 {
		return nil, status.Errorf(codes.NotFound, "there is no shared memory region %.100q", r.GetName())
	}
	return &pb.Regions{Regions: regions}, nil
}

// CudaSharedMemoryUnregister succeeds, since no such region exists.
func (*Service) CudaSharedMemoryUnregister(context.Context, *pb.RegionName) (*pb.Empty, error) {
	return &pb.Empty{}, nil
}
