package inference

import (
	"context"
	"strings"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
)

// MayChange fails unless a request may load and unload models, and set variables.
func (s *Service) MayChange(ctx context.Context) error { return s.Policy.Load().MayChange(ctx) }

// RepositoryIndex lists the models that are loaded or could be.
func (s *Service) RepositoryIndex(_ context.Context, r *pb.IndexRequest) (*pb.Index, error) {
	s.Models.Discover()
	index := &pb.Index{}
	for _, e := range s.Models.Entries() {
		for _, version := range repository.Versions(e.Serving) {
			index.Models = append(index.Models, &pb.Index_Entry{Name: e.Name, Version: version, State: "READY", Reason: e.Reason})
		}
		if len(e.Serving) == 0 && !r.GetReady() {
			index.Models = append(index.Models, &pb.Index_Entry{Name: e.Name, Version: e.Newest, State: "UNAVAILABLE", Reason: e.Reason})
		}
	}
	return index, nil
}

// RepositoryModelLoad loads or reloads a model of the index. Clients cannot name any other file.
func (s *Service) RepositoryModelLoad(ctx context.Context, r *pb.LoadRequest) (*pb.Empty, error) {
	if err := s.MayChange(ctx); err != nil {
		return nil, err
	}
	for key := range r.GetParameters() {
		if key == "config" || strings.HasPrefix(key, "file:") {
			return nil, Invalid("the parameter %.100q would upload a model, and models come only from the server's own files", key)
		}
	}
	return &pb.Empty{}, statusOf(s.Models.Load(ctx, r.GetModelName()))
}

// RepositoryModelUnload stops serving a model.
func (s *Service) RepositoryModelUnload(ctx context.Context, r *pb.LoadRequest) (*pb.Empty, error) {
	if err := s.MayChange(ctx); err != nil {
		return nil, err
	}
	return &pb.Empty{}, s.Models.Unload(r.GetModelName())
}
