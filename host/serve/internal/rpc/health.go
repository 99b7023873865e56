package rpc

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
)

// health is grpc.health.v1, which Kubernetes and load balancers probe. grpc-go's own server
// of it must be told of each change, and readiness here is worked out when it is asked for.
type health struct{ service *inference.Service }

// watchInterval is how often a Watch looks for a change.
const watchInterval = time.Second

func (h health) statuses() map[string]*healthpb.HealthCheckResponse {
	now := &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVING}
	if h.service.WhyNotReady() != "" {
		now.Status = healthpb.HealthCheckResponse_NOT_SERVING
	}
	return map[string]*healthpb.HealthCheckResponse{"": now, serviceName: now, wirepb.Tenon_ServiceDesc.ServiceName: now}
}

func (h health) List(context.Context, *healthpb.HealthListRequest) (*healthpb.HealthListResponse, error) {
	return &healthpb.HealthListResponse{Statuses: h.statuses()}, nil
}

func (h health) Check(_ context.Context, r *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	if now := h.statuses()[r.GetService()]; now != nil {
		return now, nil
	}
	return nil, status.Errorf(codes.NotFound, "there is no service %.100q", r.GetService())
}

// Watch ends when the server drains, which would otherwise wait for it.
func (h health) Watch(r *healthpb.HealthCheckRequest, stream grpc.ServerStreamingServer[healthpb.HealthCheckResponse]) error {
	var sent healthpb.HealthCheckResponse_ServingStatus
	for draining := false; ; {
		now := healthpb.HealthCheckResponse_SERVICE_UNKNOWN
		if known := h.statuses()[r.GetService()]; known != nil {
			now = known.GetStatus()
		}
		if now != sent {
			if err := stream.Send(&healthpb.HealthCheckResponse{Status: now}); err != nil {
				return err
			}
			sent = now
		}
		if draining {
			return errStopping
		}
		select {
		case <-time.After(watchInterval):
		case <-h.service.Draining:
			draining = true
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
	}
}
