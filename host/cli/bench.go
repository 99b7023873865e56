package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/internal/report/profile"
)

const warmUpRuns = 3

type timings struct {
	Median float64 `json:"median_ms"`
	P99    float64 `json:"p99_ms"`
	Min    float64 `json:"min_ms"`
	Load   float64 `json:"load_ms"`
	Runs   int     `json:"runs"`
	// Devices has what each device that ran says of itself.
	Devices map[string]string `json:"devices"`
	Profile []profile.Row     `json:"profile,omitempty"`
	accuracy
	// Generation is a language model's.
	Generation *tokenTimings `json:"generation,omitempty"`
}

func (a *app) benchCommand() *cobra.Command {
	var runs int
	var asJSON, profiled bool
	var tracePath string
	command := &cobra.Command{
		Use:     "bench [TARGET]",
		Short:   "Time warm runs, as a caller sees them",
		Example: "  tenon bench model.onnx -i inputs.npz --threads 2 --runs 200",
		PreRunE: func(command *cobra.Command, _ []string) error {
			profiled = profiled || command.Flags().Changed("trace")
			if runs < 1 {
				return usagef("expected --runs of at least 1, got %d", runs)
			}
			return nil
		},
	}
	command.Flags().IntVar(&runs, "runs", 100, "time `N` runs, after 3 that warm up; a language model gets 5 by default")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&profiled, "profile", false, "also time each kernel, and write a trace that Perfetto opens")
	command.Flags().StringVar(&tracePath, "trace", "tenon-trace.json", "write the profile's trace to `FILE`, or nowhere if it is empty")
	return a.onOneRun(command, func(command *cobra.Command, t *target) error {
		if t.generates() {
			a.fixLength(t)
			if !command.Flags().Changed("runs") {
				runs = answerRuns
			}
		}
		result, err := measure(command.Context(), t, runs)
		if err == nil && profiled {
			result.Profile, err = profileRuns(command.Context(), t, runs, tracePath)
		}
		if err == nil {
			result.accuracy, err = a.accuracyOf(command.Context(), t)
		}
		if err != nil {
			return err
		}
		if asJSON {
			return a.stdout.printJSON(result)
		}
		for _, name := range slices.Sorted(maps.Keys(result.Devices)) {
			a.stdout.printf("device  %s: %s\n", printable(name), printable(result.Devices[name]))
		}
		a.stdout.printf("load    %.3f ms\nmedian  %.3f ms\np99     %.3f ms\nmin     %.3f ms\nruns    %d\n",
			result.Load, result.Median, result.P99, result.Min, result.Runs)
		if g := result.Generation; g != nil {
			a.stdout.printf("prompt  %d tokens, and %.3f ms to the first of the answer\nanswer  %d tokens, %.1f a second\n", g.PromptTokens, g.FirstToken, g.Tokens, g.Rate)
		}
		a.printAccuracy(result.accuracy)
		if profiled {
			if tracePath != "" {
				a.stdout.printf("trace   %s\n", printable(tracePath))
			}
			a.printProfile(result.Profile)
		}
		return nil
	})
}

func measure(ctx context.Context, t *target, runs int) (timings, error) {
	var times []time.Duration
	var clocks tokenClocks
	for i := -warmUpRuns; i < runs; i++ {
		ctx := ctx
		if t.generates() {
			ctx = clocks.listen(ctx)
		}
		start := time.Now()
		outputs, err := t.model.Run(ctx, t.inputs, t.options...)
		elapsed := time.Since(start)
		if err != nil {
			return timings{}, err
		}
		outputs.Release()
		if i >= 0 {
			times = append(times, elapsed)
		}
	}
	result := statistics(times)
	if clocks != nil {
		result.Generation = clocks.timings()
	}
	result.Load, result.Devices = milliseconds(t.loadTime), map[string]string{}
	for name, device := range t.host.Stats().Devices {
		if device.Detail != "" {
			result.Devices[name] = device.Detail
		}
	}
	return result, nil
}

// statistics sorts times. Its p99 is the least time that 99% of the runs are within.
func statistics(times []time.Duration) timings {
	slices.Sort(times)
	n := len(times)
	return timings{
		Median: milliseconds((times[(n-1)/2] + times[n/2]) / 2),
		P99:    milliseconds(times[(99*n+99)/100-1]),
		Min:    milliseconds(times[0]),
		Runs:   n,
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
