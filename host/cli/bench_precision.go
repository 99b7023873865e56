package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file says what a precision has done to a target.

type accuracy struct {
	// Rounded counts the products whose weights were rounded, for each precision that the flag or the config gives.
	Rounded map[ir.Precision]int `json:"rounded_products,omitempty"`
	// Errors has how far each output is from float32's.
	Errors map[string]deviation `json:"errors,omitempty"`
}

// accuracyOf compares a target that has run with itself in float32, if it has another precision.
func (a *app) accuracyOf(ctx context.Context, t *target) (result accuracy, err error) {
	result.Rounded = t.tally.Rounded()
	narrow, products := false, 0
	for precision, count := range result.Rounded {
		narrow, products = narrow || precision != ir.Float32, products+count
	}
	if !narrow {
		return result, nil
	}
	// A model may be rounded because it does not fit otherwise, and then its timings still stand.
	if result.Errors, err = a.deviations(ctx, t); err != nil && ctx.Err() == nil {
		a.stderr.printf("tenon: cannot compare with float32: %s\n", oneLine(err.Error()))
	}
	if products == 0 { // An error of 0 would read as if rounding cost nothing.
		maps.DeleteFunc(result.Errors, func(_ string, d deviation) bool { return d.isZero() })
	}
	return result, ctx.Err()
}

func (a *app) deviations(ctx context.Context, t *target) (map[string]deviation, error) {
	options, err := a.task.loadOptions()
	if err != nil {
		return nil, err
	}
	exact, err := t.host.Load(ctx, t.name, append(slices.Concat(options, a.device.loadOptions()), host.AtPrecision("float32"))...)
	if err != nil {
		return nil, err
	}
	defer exact.Close()
	if t.generates() {
		return compareAnswers(ctx, t, exact)
	}
	return compareOutputs(ctx, t, exact)
}

func compareOutputs(ctx context.Context, t *target, exact *host.Model) (result map[string]deviation, err error) {
	var outputs [2]tensor.Map
	for i, model := range []*host.Model{t.model, exact} {
		if outputs[i], err = model.Run(ctx, t.inputs); err != nil {
			return nil, err
		}
		defer outputs[i].Release()
	}
	result = map[string]deviation{}
	for name, want := range outputs[1] {
		if result[name], err = deviationOf(outputs[0][name], want); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// compareAnswers has both models answer greedily, up to their own ends.
func compareAnswers(ctx context.Context, t *target, exact *host.Model) (map[string]deviation, error) {
	options := append(slices.Clip(t.options), host.WithSettings(host.Settings{"temperature": 0, "logprobs": 0, "ignore_eos": false}))
	var mu sync.Mutex
	answers := [2]map[int][]task.LogProb{{}, {}}
	for i, model := range []*host.Model{t.model, exact} {
		outputs, err := model.Run(pipeline.WithListener(ctx, func(piece task.Piece) {
			mu.Lock()
			defer mu.Unlock()
			answers[i][piece.Row] = append(answers[i][piece.Row], piece.LogProbs[0])
		}), t.inputs, options...)
		if err != nil {
			return nil, err
		}
		outputs.Release()
	}
	var d tokenDeviation
	for row, want := range answers[1] {
		d.add(answers[0][row], want)
	}
	return map[string]deviation{"text": d}, nil
}

func (a *app) printAccuracy(result accuracy) {
	for _, precision := range slices.Sorted(maps.Keys(result.Rounded)) {
		what := "rounded nothing, since no product has weights that it applies to"
		switch count := result.Rounded[precision]; {
		case precision == ir.Float32:
			what = "rounds nothing"
		case count == 1:
			what = "rounded 1 product"
		case count > 1:
			what = fmt.Sprintf("rounded %d products", count)
		}
		a.stdout.printf("weights %s %s\n", precision, what)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Errors)) {
		a.stdout.printf("error   %s: %s\n", printable(name), result.Errors[name])
	}
}
