package schedule

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/batch"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// execute answers every request of a group. If their batch is unproved or fails, each runs alone, so
// that the error goes only to the one that caused it.
func (q *Queue) execute(group []*request, priority host.Priority) {
	together := len(group) > 1 && q.runTogether(group, priority)
	for _, r := range group {
		if !together && r.ctx.Err() == nil {
			q.runAlone(r, priority)
		}
		r.inputs.Release()
	}
}

func (q *Queue) runAlone(r *request, priority host.Priority) {
	start, end := time.Now(), watch.Step(r.ctx, "run")
	outputs, err := q.Run(r.ctx, r.inputs, host.WithPriority(priority))
	end()
	if err == nil {
		q.Tally.ran([]*request{r}, r.inputs, start, Stages{Infer: time.Since(start)})
	}
	r.reply(outputs, err)
}

func (q *Queue) runTogether(group []*request, priority host.Priority) bool {
	ctx, stop := whileWanted(group)
	defer stop()
	answers, err := q.runBatch(ctx, group, priority)
	if err != nil {
		if ctx.Err() == nil && q.Tally.failedBatch() == 1 {
			q.Logger.Warn("a batch ran as single requests; later ones are only counted", "reason", err)
		}
		return false
	}
	for i, r := range group {
		r.reply(answers[i], nil)
	}
	return true
}

func (q *Queue) runBatch(ctx context.Context, group []*request, priority host.Priority) ([]tensor.Map, error) {
	inputs, fits := make([]tensor.Map, len(group)), make([]batch.Fit, len(group))
	for i, r := range group {
		inputs[i], fits[i] = r.inputs, r.fit
		defer watch.Step(r.ctx, "run")()
	}
	start := time.Now()
	joined, err := q.Layout.Join(ctx, inputs, fits)
	if err != nil {
		return nil, err
	}
	defer joined.Inputs.Release()
	ready := time.Now()
	outputs, err := q.Run(ctx, joined.Inputs, host.WithPriority(priority))
	if err != nil {
		return nil, err
	}
	defer outputs.Release()
	computed := time.Now()
	answers, err := joined.Split(outputs)
	if err == nil {
		q.Tally.ran(group, joined.Inputs, start, Stages{ready.Sub(start), computed.Sub(ready), time.Since(computed)})
	}
	return answers, err
}

// whileWanted returns a context that ends when those of all the requests have.
func whileWanted(group []*request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	watches := make([]func() bool, len(group))
	for i, r := range group {
		watches[i] = context.AfterFunc(r.ctx, func() {
			if gone.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range watches {
			stop()
		}
		cancel()
	}
}

func (r *request) reply(outputs tensor.Map, err error) {
	select {
	case r.answer <- answer{outputs, err}:
	case <-r.ctx.Done():
		outputs.Release()
	}
}
