// Gpu compares the CUDA device's answers with the CPU's, and its speed with a peer's. It runs in the
// folder that bench/gpu-check prepares. It has the conformance kit too, so that tenon need not be carried.
//
//	gpu kit
//	gpu models [CASE…]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/plugins/devicetest"
)

var precisions = []string{"float32", "tf32", "float16"}

// bare ends the name of a device that may not use cuBLASLt.
const bare = "-bare"

const (
	plugin      = "tenon-device-cuda"
	cannotStart = 3
)

const (
	timePerCase = time.Second
	// warmUpRuns are launched one by one, and captured. The runs after them are replays.
	warmUpRuns = 2
)

func main() {
	log.SetFlags(0)
	err := errors.New("usage: gpu kit | gpu models [CASE…]")
	switch args := os.Args[1:]; {
	case slices.Equal(args, []string{"kit"}):
		err = runKit(context.Background())
	case len(args) > 0 && args[0] == "models":
		err = checkModels(context.Background(), args[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

// runKit exits with a status of its own if the device does not start, since nothing else could then pass.
func runKit(ctx context.Context) error {
	var failures []error
	for _, library := range []string{"true", "false"} {
		checks := 0
		fmt.Printf("With cublas=%s:\n", library)
		err := devicetest.Check(ctx, devicetest.Plugin{Path: plugin, Options: map[string]string{"cublas": library}}, func(r devicetest.Result) {
			if checks++; r.Skipped == "" {
				fmt.Printf("  %s %s %s\n", map[bool]string{true: "pass", false: "FAIL"}[r.Err == nil], r.Name, r.Detail)
			}
		})
		if checks == 0 {
			log.Print(err)
			os.Exit(cannotStart)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func checkModels(ctx context.Context, names []string) error {
	if len(names) == 0 {
		names = usualCases
	}
	chosen := make([]testCase, len(names))
	for i, name := range names {
		var err error
		if chosen[i], err = caseNamed(name); err != nil {
			return err
		}
	}
	devices := map[string]host.DeviceConfig{}
	for _, precision := range precisions {
		for suffix, library := range map[string]string{"": "true", bare: "false"} {
			devices[precision+suffix] = host.DeviceConfig{
				Plugin: plugin, Options: map[string]string{"precision": precision, "cublas": library},
			}
		}
	}
	h, err := host.Open(ctx, host.Config{Devices: devices, Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer h.Close()
	if err := h.StartDevice(ctx, "float32"); err != nil {
		return err
	}
	fmt.Printf("%s\n\n", h.Stats().Devices["float32"].Detail)
	usable := slices.DeleteFunc(slices.Clone(precisions), func(precision string) bool {
		err := h.StartDevice(ctx, precision)
		tooOld := err != nil && strings.Contains(err.Error(), "option precision needs")
		if tooOld {
			fmt.Printf("Skipping %s: %v\n\n", precision, err)
		}
		return tooOld
	})

	t := newTable(h.Stats().Devices["float32"].Detail)
	var failures []error
	for _, c := range chosen {
		if c.model == decoder {
			err = c.checkDecoder(ctx, h, t)
		} else {
			err = c.checkEncoder(ctx, h, usable, t)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c, err))
		}
	}
	for name, device := range h.Stats().Devices {
		if device.Restarts > 0 {
			failures = append(failures, fmt.Errorf("the device %s died: %s", name, device.LastFailure))
		}
	}
	return errors.Join(failures...)
}

func checkPlacement(ctx context.Context, model *host.Model, inputs tensor.Map, device string) error {
	plan, err := model.Plan(ctx, inputs)
	if err != nil {
		return err
	}
	for _, job := range plan.Jobs {
		if job.Device == "cpu" && device != "cpu" {
			return fmt.Errorf("part of the model runs on %s: %s", job.Device, job.Reason)
		}
	}
	return nil
}

// table prints results beside a card's float32 peak and its bandwidth, both by the second.
type table struct{ flops, bytes float64 }

var peaks = regexp.MustCompile(`([\d.]+) TFLOP/s, (\d+) GB/s`)

func newTable(detail string) *table {
	t := &table{}
	_, _ = fmt.Sscanf(peaks.FindString(detail), "%g TFLOP/s, %g GB/s", &t.flops, &t.bytes) // or else the shares are infinite
	t.flops, t.bytes = t.flops*1e12, t.bytes*1e9
	fmt.Println("| Case | Precision | Error | Bound | ms | Of the float32 peak | Of the bandwidth | Fastest peer | Its ms | Ratio |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	return t
}

// row is one result. Its bytes are those of the weights, which a run must read once.
type row struct {
	name                           string
	error, bound, ms, flops, bytes float64
	peer                           peerTime
}

// add fails for a wrong answer, and never for a slow one.
func (t *table) add(r row) error {
	rival := "none | | "
	if r.peer.Name != "" {
		rival = fmt.Sprintf("%s | %.3f | %.2f", r.peer.Name, r.peer.Milliseconds, r.ms/r.peer.Milliseconds)
	}
	percent := func(amount, peak float64) float64 { return 100 * amount / (r.ms / 1000) / peak }
	fmt.Printf("| %s | %.1e | %.1e | %.3f | %.1f%% | %.1f%% | %s |\n",
		r.name, r.error, r.bound, r.ms, percent(r.flops, t.flops), percent(r.bytes, t.bytes), rival)
	if !(r.error <= r.bound) {
		return fmt.Errorf("the error is over %.1e", r.bound)
	}
	return nil
}
