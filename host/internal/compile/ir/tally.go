package ir

import (
	"context"
	"sync"
)

// Tally counts the products whose weights each precision has rounded, in the stages of a model that have been compiled.
type Tally struct {
	mu   sync.Mutex
	jobs map[*JobTag]map[string]int
}

type tallyKey struct{}

// WithTally returns a context under which a model is loaded to report to t for all its life.
func WithTally(ctx context.Context, t *Tally) context.Context {
	return context.WithValue(ctx, tallyKey{}, t)
}

// TallyOf returns the context's tally, or nil.
func TallyOf(ctx context.Context) *Tally {
	t, _ := ctx.Value(tallyKey{}).(*Tally)
	return t
}

// NoteRounded takes the number of products that one graph rounds for each of a job's nodes.
// A node counts once, however many variants it is compiled in.
func (job *JobTag) NoteRounded(byLabel map[string]int) {
	t := job.Tally
	if t == nil || job.Precision == AsStored {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs == nil {
		t.jobs = map[*JobTag]map[string]int{}
	}
	if t.jobs[job] == nil {
		t.jobs[job] = map[string]int{}
	}
	for label, count := range byLabel {
		t.jobs[job][label] = max(t.jobs[job][label], count)
	}
}

// Rounded returns the count for each precision that a job has, even if it is 0.
func (t *Tally) Rounded() map[Precision]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	totals := map[Precision]int{}
	for job, byLabel := range t.jobs {
		total := totals[job.Precision]
		for _, count := range byLabel {
			total += count
		}
		totals[job.Precision] = total
	}
	return totals
}
