package schedule

import (
	"maps"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// Tally counts the work done by one version of a model, across reloads.
type Tally struct {
	mu     sync.Mutex
	counts Counts
}

// Counts is a snapshot of a [Tally].
type Counts struct {
	// Succeeded and Failed time whole requests, and Queued their wait to start.
	Succeeded, Failed, Queued Timing
	// Computed sums the stages of each request's run, so a batch counts once for each request.
	Computed Stages
	// Rows and Runs count what has been computed, and Batches sorts the runs by their rows.
	Rows, Runs int
	Batches    map[int]Batches
	// FailedBatches counts those whose requests had to run alone.
	FailedBatches int
	// LastRun is when the latest run began, and LastShapes are those of its inputs.
	LastRun    time.Time
	LastShapes map[string][]int
}

// Timing is how often something happened, and for how long in all.
type Timing struct {
	Count int
	Total time.Duration
}

// Stages is the time taken to join inputs, to run the model and to split outputs.
type Stages struct{ Input, Infer, Output time.Duration }

// Batches is the runs of one size.
type Batches struct {
	Count int
	Stages
}

// maxBatchSizes bounds Counts.Batches, whose keys clients choose.
const maxBatchSizes = 1024

func (t *Timing) add(d time.Duration) { t.Count, t.Total = t.Count+1, t.Total+d }

func (s *Stages) add(more Stages) {
	*s = Stages{s.Input + more.Input, s.Infer + more.Infer, s.Output + more.Output}
}

// Counts returns the counts so far.
func (t *Tally) Counts() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.counts
	counts.Batches = maps.Clone(counts.Batches)
	return counts
}

// Answered records the end of a request.
func (t *Tally) Answered(took time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.counts.Succeeded.add(took)
	} else {
		t.counts.Failed.add(took)
	}
}

func (t *Tally) ran(group []*request, inputs tensor.Map, start time.Time, took Stages) {
	shapes := make(map[string][]int, len(inputs))
	for name := range inputs {
		shapes[name] = inputs.Tensor(name).Shape()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c, rows := &t.counts, 0
	for _, r := range group {
		rows += r.fit.Rows
		c.Queued.add(start.Sub(r.arrived))
		c.Computed.add(took)
	}
	c.Rows, c.Runs, c.LastRun, c.LastShapes = c.Rows+rows, c.Runs+1, start, shapes
	if c.Batches == nil {
		c.Batches = map[int]Batches{}
	}
	if b, known := c.Batches[rows]; known || len(c.Batches) < maxBatchSizes {
		b.Count++
		b.add(took)
		c.Batches[rows] = b
	}
}

func (t *Tally) failedBatch() (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.FailedBatches++
	return t.counts.FailedBatches
}
