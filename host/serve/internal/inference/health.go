package inference

import (
	"context"
	"fmt"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// WhyNotReady says why the server is not ready, or is empty.
func (s *Service) WhyNotReady() string {
	select {
	case <-s.Draining:
		return "it is stopping"
	default:
	}
	if !s.Open.Load() {
		return "it has no models yet"
	}
	for name, device := range s.Models.Host.Stats().Devices {
		if device.Unhealthy {
			return fmt.Sprintf("the device %q keeps failing", name)
		}
	}
	return ""
}

// ServerLive is always true: restarting the server mends nothing that it cannot mend itself.
func (*Service) ServerLive(context.Context, *pb.Empty) (*pb.Liveness, error) {
	return &pb.Liveness{Live: true}, nil
}

// ServerReady tells a load balancer whether to send requests.
func (s *Service) ServerReady(context.Context, *pb.Empty) (*pb.Readiness, error) {
	return &pb.Readiness{Ready: s.WhyNotReady() == ""}, nil
}

// ModelReady is true for a loaded model of a server that is ready.
func (s *Service) ModelReady(_ context.Context, r *pb.ModelName) (*pb.Readiness, error) {
	m, err := s.Models.Acquire(r.GetName(), r.GetVersion())
	m.Release()
	return &pb.Readiness{Ready: err == nil && s.WhyNotReady() == ""}, nil
}
