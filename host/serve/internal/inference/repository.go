package inference

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

var errNoChanges = status.Error(codes.PermissionDenied, "changes are off: set allow_changes in the config's [serve]")

// RepositoryIndex lists the models that are loaded or could be.
func (s *Service) RepositoryIndex(_ context.Context, r *pb.IndexRequest) (*pb.Index, error) {
	s.Models.Discover()
	index := &pb.Index{}
	for _, e := range s.Models.Entries() {
		entry := &pb.Index_Entry{Name: e.Name, Version: e.Version, State: "READY", Reason: strings.ToValidUTF8(e.Reason, "?")}
		if e.Model == nil {
			entry.State = "UNAVAILABLE"
		}
		if e.Model != nil || !r.GetReady() {
			index.Models = append(index.Models, entry)
		}
	}
	return index, nil
}

// RepositoryModelLoad loads or reloads a model of the index. Clients cannot name any other file.
func (s *Service) RepositoryModelLoad(ctx context.Context, r *pb.LoadRequest) (*pb.Empty, error) {
	if !s.Settings().AllowChanges {
		return nil, errNoChanges
	}
	for key := range r.GetParameters() {
		if key == "config" || strings.HasPrefix(key, "file:") {
			return nil, invalid("the parameter %.100q would upload a model, and models come only from the server's own files", key)
		}
	}
	return &pb.Empty{}, statusOf(s.Models.Load(ctx, r.GetModelName()))
}

// RepositoryModelUnload stops serving a model.
func (s *Service) RepositoryModelUnload(_ context.Context, r *pb.LoadRequest) (*pb.Empty, error) {
	if !s.Settings().AllowChanges {
		return nil, errNoChanges
	}
	return &pb.Empty{}, s.Models.Unload(r.GetModelName())
}
