// Gpu compares the CUDA device's answers with the CPU's, and its speed with a peer's. It is the
// last stage of bench/gpu-check, and runs in the folder that that prepares.
//
//	gpu [CASE…]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// bounds has the relative L2 error that each precision may have. The rounded ones keep 11 bits of
// each operand, and the errors of some fifty products add up.
var bounds = map[string]float64{"float32": 1e-4, "tf32": 1e-2, "float16": 1e-2}

var precisions = []string{"float32", "tf32", "float16"}

// bare ends the name of a device that may not use cuBLASLt.
const bare = "-bare"

func main() {
	log.SetFlags(0)
	if err := check(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func check(ctx context.Context, names []string) error {
	chosen, err := casesNamed(names)
	if err != nil {
		return err
	}
	devices := map[string]host.DeviceConfig{}
	for _, precision := range precisions {
		for suffix, library := range map[string]string{"": "true", bare: "false"} {
			devices[precision+suffix] = host.DeviceConfig{
				Plugin: "tenon-device-cuda", Options: map[string]string{"precision": precision, "cublas": library},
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

	fmt.Println("| Case | Precision | Error | Error, own kernels | ms | ms, own kernels | Peer | Peer's ms | Ratio |\n|---|---|---|---|---|---|---|---|---|")
	var failures []error
	for _, c := range chosen {
		if err := c.check(ctx, h, usable); err != nil {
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

// check prints a row for each precision. Only a wrong answer or an error fails it.
func (c testCase) check(ctx context.Context, h *host.Host, precisions []string) error {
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
	peer := c.timePeer(ctx)
	var failures []error
	for _, precision := range precisions {
		usual, errUsual := c.measure(ctx, h, precision, inputs, timePerCase)
		own, errOwn := c.measure(ctx, h, precision+bare, inputs, timePerCase)
		if err := errors.Join(errUsual, errOwn); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", precision, err))
			continue
		}
		usualError, ownError := usual.errorFrom(cpu), own.errorFrom(cpu)
		if !(max(usualError, ownError) <= bounds[precision]) {
			failures = append(failures, fmt.Errorf("%s: the error is over %.0e", precision, bounds[precision]))
		}
		rival := "none | | "
		if ms, ok := peer.Milliseconds[precision]; ok {
			rival = fmt.Sprintf("%s | %.3f | %.2f", peer.Name, ms, usual.ms/ms)
		} else if strings.Contains(h.Stats().Devices[precision].Detail, "cublasLt") {
			rival = fmt.Sprintf("cuBLASLt, against own kernels | %.3f | %.2f", usual.ms, own.ms/usual.ms)
		}
		fmt.Printf("| %s | %s | %.1e | %.1e | %.3f | %.3f | %s |\n", c, precision, usualError, ownError, usual.ms, own.ms, rival)
	}
	return errors.Join(failures...)
}

const (
	timePerCase = time.Second
	// warmUpRuns are launched one by one, and captured. The runs after them are replays.
	warmUpRuns = 2
)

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
	plan, err := model.Plan(ctx, inputs)
	if err != nil {
		return m, err
	}
	for _, job := range plan.Jobs {
		if job.Device != device {
			return m, fmt.Errorf("part of the model runs on %s: %s", job.Device, job.Reason)
		}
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
