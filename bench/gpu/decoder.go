package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// timedSteps bounds the steps that are timed, so that the context stays near the prompt's length.
const timedSteps = 128

// checkDecoder prints the time of a step, for each precision.
func (c testCase) checkDecoder(ctx context.Context, h *host.Host, t *table) error {
	if err := drawDecoder(c.path()); err != nil {
		return err
	}
	m, peer := models[decoder], c.timePeer(ctx)["bfloat16"] // the only one that PyTorch has by itself
	var failures []error
	for _, p := range []struct {
		precision string
		bits      float64
	}{{"bfloat16", 16}, {"int8", 8.5}, {"int4", 5.34}} { // At int4 the vocabulary keeps 8.5 bits.
		r := row{name: fmt.Sprint(c, " | ", p.precision), bound: m.bound(p.precision), flops: m.flops * float64(c.batch), bytes: m.weights * p.bits / 8, peer: peer}
		var err error
		if r.error, r.ms, err = c.measureDecoder(ctx, h, p.precision); err == nil {
			err = t.add(r)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.precision, err))
		}
	}
	return errors.Join(failures...)
}

func (c testCase) measureDecoder(ctx context.Context, h *host.Host, precision string) (distance, ms float64, err error) {
	var generators [2]*task.Generator
	for i, device := range []string{"cpu", "float32"} {
		model, err := h.Load(ctx, c.path(), host.OnDevice(device), host.AtPrecision(precision))
		if err != nil {
			return 0, 0, err
		}
		defer model.Close()
		prompt, err := tensor.From([]int64{0}, 1)
		if err == nil {
			err = checkPlacement(ctx, model, tensor.Map{"prompt_ids": prompt}, device)
		}
		if err != nil {
			return 0, 0, err
		}
		generators[i] = task.Wrap[task.Generator](model)
	}
	if distance, err = c.compare(ctx, generators[1], generators[0]); err == nil {
		ms, err = c.timeSteps(ctx, generators[1])
	}
	return distance, ms, err
}

func (c testCase) prompt(seed int) []int {
	random, ids := rand.New(rand.NewPCG(5, uint64(seed))), make([]int, c.tokens)
	for i := range ids {
		ids[i] = random.IntN(vocabulary)
	}
	return ids
}

// compare has the whole batch answer one prompt, and returns the largest error among its answers.
func (c testCase) compare(ctx context.Context, gpu, cpu *task.Generator) (float64, error) {
	answer := func(g *task.Generator) (steps [][]task.LogProb, _ error) {
		settings := host.Settings{"temperature": 0, "max_tokens": 2 + warmUpRuns, "logprobs": 20}
		for piece, err := range g.GenerateFrom(ctx, c.prompt(-1), host.WithSettings(settings)) {
			if err != nil {
				return nil, err
			}
			steps = append(steps, piece.LogProbs)
		}
		return steps, nil
	}
	want, err := answer(cpu)
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	distances := make([]float64, c.batch)
	for i := range distances {
		group.Go(func() error {
			got, err := answer(gpu)
			distances[i] = logitError(got, want)
			return err
		})
	}
	err = group.Wait()
	return slices.Max(distances), err
}

// logitError is the root mean square of the errors in the five likeliest tokens' logits, until the
// answers part. The weights are drawn so that logits have a deviation of 1, which makes it relative.
func logitError(got, want [][]task.LogProb) float64 {
	if len(got) != len(want) {
		return math.NaN()
	}
	var squares, count float64
	for i, step := range want {
		for _, likely := range step[1:6] {
			at := slices.IndexFunc(got[i], func(p task.LogProb) bool { return p.Token == likely.Token })
			if at < 0 {
				return math.Inf(1)
			}
			squares, count = squares+math.Pow(float64(got[i][at].LogProb-likely.LogProb), 2), count+1
		}
		if got[i][0].Token != step[0].Token {
			break
		}
	}
	return math.Sqrt(squares / count)
}

// timeSteps returns the mean time of a step, sampling included, from when every answer is under way.
func (c testCase) timeSteps(ctx context.Context, g *task.Generator) (ms float64, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	tokens := make(chan int) // each is the row that got one
	for row := range c.batch {
		group.Go(func() error {
			for _, err := range g.GenerateFrom(ctx, c.prompt(row), host.WithSettings(host.Settings{"temperature": 0, "max_tokens": 4096})) {
				if err != nil {
					return err
				}
				select {
				case tokens <- row:
				case <-ctx.Done():
				}
			}
			return errors.New("an answer ended before the timing did")
		})
	}
	var start time.Time
	for counts, timed := make([]int, c.batch), 0; ms == 0; {
		select {
		case <-ctx.Done():
			return 0, group.Wait()
		case row := <-tokens:
			counts[row]++
		}
		if start.IsZero() {
			if slices.Min(counts) > warmUpRuns {
				start = time.Now()
			}
		} else if timed++; timed%c.batch == 0 && (timed == timedSteps*c.batch || time.Since(start) > timePerCase) {
			ms = time.Since(start).Seconds() * 1000 / float64(timed/c.batch)
		}
	}
	stop()
	_ = group.Wait() // each has been cancelled
	return ms, nil
}
