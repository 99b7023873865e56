package inference

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
)

// ModelStatistics counts the work of each loaded version. The request may pick a model, and a version.
func (s *Service) ModelStatistics(_ context.Context, r *pb.ModelName) (*pb.StatisticsResponse, error) {
	if r.GetName() != "" {
		m, err := s.Models.Acquire(r.GetName(), r.GetVersion())
		if err != nil {
			return nil, err
		}
		m.Release()
	}
	all := &pb.StatisticsResponse{}
	for _, e := range s.Models.Entries() {
		for _, m := range slices.Backward(e.Serving) {
			if r.GetName() == "" || r.GetName() == m.Name && cmp.Or(r.GetVersion(), m.Version) == m.Version {
				all.ModelStats = append(all.ModelStats, statistics(m.Name, m.Version, m.Queue.Tally.Counts()))
			}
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
