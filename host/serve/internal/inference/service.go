// Package inference implements the Open Inference Protocol for both HTTP and gRPC. Packages
// rest and rpc give it requests as the protocol's gRPC messages. It checks them against the
// model, queues them, and returns messages, or errors that are gRPC statuses.
package inference

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/service"
	"github.com/tenon-runtime/tenon/host/serve/internal/access"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/region"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
)

// Service answers for the models of a repository, whose config has its defaults filled in.
type Service struct {
	pb.UnimplementedInferenceServer
	Models *repository.Repository
	Policy atomic.Pointer[access.Policy]
	// Observe is told how each inference ended, and of each request that was refused.
	Observe func(model string, code codes.Code, took time.Duration)
	// ObserveTokens is told of each request that a checkpoint has taken.
	ObserveTokens func(*watch.Record)

	// Open is set once there are models to serve, and Draining closed when the server stops.
	Open     atomic.Bool
	Draining chan struct{}

	regions region.Registry
	held    atomic.Int64
}

// Settings is the [serve] table of the config.
func (s *Service) Settings() *host.ServeConfig { return &s.Models.Config().Serve }

// AccessLevel is that of the line that each request has in the log.
func (s *Service) AccessLevel() slog.Level {
	if s.Settings().Quiet {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// Close unloads the models, and lets go of clients' memory.
func (s *Service) Close() {
	s.Open.Store(false)
	s.Models.Close()
	s.regions.Unregister("")
}

// Invalid returns the error for a request that is the client's mistake.
func Invalid(format string, args ...any) error {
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

// statusOf gives an error of the host or of a queue its gRPC code.
func statusOf(err error) error {
	if errors.Is(err, schedule.ErrFull) {
		return status.Error(codes.Unavailable, err.Error())
	}
	return service.Status(err, codes.Internal)
}

// CountRefusal counts a request that was turned away before it reached a model. Clients
// choose the name, so one that is no model's is counted as "".
func (s *Service) CountRefusal(model string, err error) {
	e, _ := s.Models.Entry(model)
	s.Observe(e.Name, status.Code(err), 0)
}
