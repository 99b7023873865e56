package inference

import (
	"context"
	"maps"
	"slices"
	"time"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
)

// ModelStatistics counts the work of one model, or of all that are loaded.
func (s *Service) ModelStatistics(_ context.Context, r *pb.ModelName) (*pb.StatisticsResponse, error) {
	if r.GetName() != "" {
		m, err := s.Models.Acquire(r.GetName(), r.GetVersion())
		if err != nil {
			return nil, err
		}
		defer m.Release()
		return &pb.StatisticsResponse{ModelStats: []*pb.Statistics{statistics(m.Name, m.Version, m.Queue.Tally.Counts())}}, nil
	}
	all := &pb.StatisticsResponse{}
	for _, e := range s.Models.Entries() {
		if e.Model != nil {
			all.ModelStats = append(all.ModelStats, statistics(e.Name, e.Version, e.Counts))
		}
	}
	return all, nil
}

func statistics(name, version string, c schedule.Counts) *pb.Statistics {
	ran := c.Queued.Count
	s := &pb.Statistics{
		Name: name, Version: version, LastInference: uint64(max(c.LastRun.UnixMilli(), 0)),
		InferenceCount: uint64(c.Rows), ExecutionCount: uint64(c.Runs),
		InferenceStats: &pb.Statistics_Stages{
			Success: duration(c.Succeeded.Count, c.Succeeded.Total), Fail: duration(c.Failed.Count, c.Failed.Total),
			Queue:        duration(ran, c.Queued.Total),
			ComputeInput: duration(ran, c.Computed.Input), ComputeInfer: duration(ran, c.Computed.Infer),
			ComputeOutput: duration(ran, c.Computed.Output),
			CacheHit:      duration(0, 0), CacheMiss: duration(0, 0), // perf_analyzer reads them unchecked
		},
	}
	for _, rows := range slices.Sorted(maps.Keys(c.Batches)) {
		b := c.Batches[rows]
		s.BatchStats = append(s.BatchStats, &pb.Statistics_Batch{
			BatchSize:    uint64(rows),
			ComputeInput: duration(b.Count, b.Input), ComputeInfer: duration(b.Count, b.Infer), ComputeOutput: duration(b.Count, b.Output),
		})
	}
	return s
}

func duration(count int, total time.Duration) *pb.Statistics_Duration {
	return &pb.Statistics_Duration{Count: uint64(count), Ns: uint64(total)}
}
