// Package profile takes the timings that devices report for a run, and gives a table of kernels
// and a trace. The bench command calls it.
package profile

import (
	"context"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

// JobTiming is one program's run on a device.
type JobTiming struct {
	Name, Device string
	Program      *abi.Program
	// Binding is encoded, and Timings is as the device left it.
	Binding []int64
	Timings []abi.Timing
	// Start and End are when the host submitted the job and saw it complete.
	Start, End time.Time
}

// Run is the jobs of one run.
type Run struct {
	start, end time.Time

	mu   sync.Mutex
	jobs []JobTiming
}

type key struct{}

// Record calls run with a context under which devices are asked for timings. The
// context carries the record to every stage, slice and loop body of the run.
func Record(ctx context.Context, run func(context.Context) error) (*Run, error) {
	r := &Run{start: time.Now()}
	err := run(context.WithValue(ctx, key{}, r))
	r.end = time.Now()
	return r, err
}

// Of returns the run that ctx is recording, or nil.
func Of(ctx context.Context) *Run {
	r, _ := ctx.Value(key{}).(*Run)
	return r
}

// Add records a job that has completed.
func (r *Run) Add(job JobTiming) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs = append(r.jobs, job)
}
