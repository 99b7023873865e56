package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// checkEncoder prints two rows for each precision: with cuBLASLt if the machine has it, and without.
func (c testCase) checkEncoder(ctx context.Context, h *host.Host, precisions []string, t *table) error {
	if err := drawWeights(c.path()); err != nil {
		return err
	}
	inputs, err := c.inputs()
	if err != nil {
		return err
	}
	cpu, err := c.measure(ctx, h, "cpu", inputs, 0)
	if err != nil {
		return err
	}
	m, peer := models[c.model], c.timePeer(ctx)
	var failures []error
	for _, precision := range precisions {
		for _, device := range []string{precision, precision + bare} {
			got, err := c.measure(ctx, h, device, inputs, timePerCase)
			if err == nil {
				err = t.add(row{
					name: fmt.Sprint(c, " | ", device), error: got.errorFrom(cpu), bound: m.bound(precision), ms: got.ms,
					flops: m.flops * float64(c.batch*max(c.tokens, 1)), bytes: 4 * m.weights, peer: peer[precision],
				})
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", device, err))
			}
		}
	}
	return errors.Join(failures...)
}

type measurement struct {
	// answers has the outputs of the first run and of the last.
	answers [2]tensor.Map
	ms      float64
}

// measure gives the median of the warm runs that fit in a budget, copies included. With no
// budget it runs once.
func (c testCase) measure(ctx context.Context, h *host.Host, device string, inputs tensor.Map, budget time.Duration) (m measurement, err error) {
	model, err := h.Load(ctx, c.path(), host.OnDevice(device))
	if err != nil {
		return m, err
	}
	defer model.Close()
	if err := checkPlacement(ctx, model, inputs, device); err != nil {
		return m, err
	}
	if m.answers[0], err = model.Run(ctx, inputs); err != nil || budget == 0 {
		return m, err
	}
	var times []time.Duration
	for run, spent := 1, time.Duration(0); spent < budget; run++ {
		for _, output := range m.answers[1] {
			output.(*tensor.Tensor).Release()
		}
		start := time.Now()
		if m.answers[1], err = model.Run(ctx, inputs); err != nil {
			return m, err
		}
		if took := time.Since(start); run >= warmUpRuns {
			times, spent = append(times, took), spent+took
		}
	}
	slices.Sort(times)
	m.ms = times[len(times)/2].Seconds() * 1000
	return m, nil
}

// errorFrom is the largest relative L2 error among the outputs, or NaN if one cannot be compared.
func (m measurement) errorFrom(reference measurement) (worst float64) {
	for name, value := range reference.answers[0] {
		for _, answer := range m.answers {
			want, errWant := tensor.Read[float32](value)
			got, errGot := tensor.Read[float32](answer[name])
			if errWant != nil || errGot != nil || len(got) != len(want) {
				return math.NaN()
			}
			var distance, size float64
			for i, x := range want {
				distance, size = distance+math.Pow(float64(got[i]-x), 2), size+float64(x*x)
			}
			worst = max(worst, math.Sqrt(distance/size))
		}
	}
	return worst
}
