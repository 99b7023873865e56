// Package inference is the Open Inference Protocol, whatever carries it. Requests and
// replies are the messages of its gRPC form, and errors are gRPC's statuses.
package inference

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/region"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Service answers for the models of a repository, whose config has its defaults filled in.
type Service struct {
	pb.UnimplementedInferenceServer
	Models *repository.Repository
	// Observe is told of each inference that named a model.
	Observe func(model string, code codes.Code, took time.Duration)

	// Open is set once there are models to serve, and Draining closed when the server stops.
	Open     atomic.Bool
	Draining chan struct{}

	regions region.Registry
	held    atomic.Int64
}

// Settings is the [serve] table of the config.
func (s *Service) Settings() *host.ServeConfig { return &s.Models.Config.Serve }

// Close unloads the models, and lets go of clients' memory.
func (s *Service) Close() {
	s.Open.Store(false)
	s.Models.Close()
	s.regions.Unregister("")
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// about says which tensor an error is about. One that is no status is the client's mistake.
func about(kind, name string, err error) error {
	code, message := codes.InvalidArgument, err.Error()
	if known, ok := status.FromError(err); ok {
		code, message = known.Code(), known.Message()
	}
	return status.Error(code, fmt.Sprintf("%s %.100q: %s", kind, name, message))
}

// statusOf gives an error of the host or of a queue its code.
func statusOf(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	code := codes.Internal
	_, tooLarge := errors.AsType[*host.MemoryError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return status.Error(codes.DeadlineExceeded, "the request timed out")
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	case errors.Is(err, host.ErrBadInput), errors.Is(err, host.ErrUnsupported):
		code = codes.InvalidArgument
	case tooLarge && !storage.IsPassing(err):
		code = codes.ResourceExhausted
	case tooLarge, errors.Is(err, schedule.ErrFull), errors.Is(err, host.ErrUnhealthy), errors.Is(err, host.ErrClosed):
		code = codes.Unavailable
	}
	return status.Error(code, err.Error())
}
