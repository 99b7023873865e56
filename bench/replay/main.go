// Replay loads a model, runs it on a series of inputs, and prints what each run cost as
// JSON. It is how the benchmark sees what one `tenon run` cannot show: first runs,
// changes of shape, and a decoder's steps.
//
//	replay [-threads N] [-tier T] [-precision P] [-save] [-again] [-idle D] MODEL.onnx INPUTS.npz…
//
// An input past_key_values.X that a file leaves out is the output present.X of the run
// before, and any other input X is the output next.X. With -save, the outputs for
// INPUTS.npz go to INPUTS.tenon.npz. With -again, each line of the standard input has
// the series run once more, and printed on a line of its own.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

type costs struct {
	// Load includes starting the device.
	Load float64   `json:"load_ms"`
	Runs []float64 `json:"runs_ms"`
	// RPCs counts each run's calls to the device: to prepare a program, or to attach memory.
	RPCs []int64 `json:"rpcs"`
	// Idle is the share of a core that the host and the device use after the last run.
	Idle *float64 `json:"idle_share,omitempty"`
}

type options struct {
	device      host.DeviceConfig
	save, again bool
	idle        time.Duration
}

var load = func(ctx context.Context, h *host.Host, path string) (*host.Model, error) { return h.Load(ctx, path) }

func main() {
	log.SetFlags(0)
	var o options
	flag.IntVar(&o.device.Threads, "threads", 1, "compute with `N` threads")
	tier := flag.String("tier", "", "hold the device to one `tier` of kernels")
	flag.BoolVar(&o.save, "save", false, "write the outputs beside the inputs")
	flag.BoolVar(&o.again, "again", false, "repeat the runs for each line of the standard input")
	flag.DurationVar(&o.idle, "idle", 0, "after the runs, measure the use of the CPU for this `time`")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: replay [flags] MODEL.onnx INPUTS.npz…")
	}
	if *tier != "" {
		o.device.Options = map[string]string{"tier": *tier}
	}
	if err := replay(context.Background(), flag.Arg(0), flag.Args()[1:], o); err != nil {
		log.Fatal(err)
	}
}

func replay(ctx context.Context, path string, files []string, o options) error {
	start := time.Now()
	h, err := host.Open(ctx, host.Config{Devices: map[string]host.DeviceConfig{"cpu": o.device}})
	if err != nil {
		return err
	}
	defer h.Close()
	s := series{host: h, files: files, options: o}
	if s.model, err = load(ctx, h, path); err != nil {
		return err
	}
	loading := millisecondsSince(start)

	if s.feeds, err = readAll(files); err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); ; {
		result := costs{Load: loading}
		if err := s.run(ctx, &result); err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(result); err != nil || !o.again || !lines.Scan() {
			return err
		}
	}
}

type series struct {
	options
	host  *host.Host
	model *host.Model
	files []string
	feeds map[string]tensor.Map
}

func (s *series) run(ctx context.Context, result *costs) (err error) {
	var outputs tensor.Map
	for _, file := range s.files {
		inputs, previous := withState(s.feeds[file], outputs), outputs
		calls, start := s.host.Stats().Devices["cpu"].Calls, time.Now()
		if outputs, err = s.model.Run(ctx, inputs); err != nil {
			return err
		}
		result.Runs = append(result.Runs, millisecondsSince(start))
		result.RPCs = append(result.RPCs, s.host.Stats().Devices["cpu"].Calls-calls)
		previous.Release()
		if s.save {
			if err := write(strings.TrimSuffix(file, ".npz")+".tenon.npz", outputs); err != nil {
				return err
			}
		}
	}
	outputs.Release()
	if s.idle > 0 {
		result.Idle = new(float64)
		*result.Idle, err = idleShare(s.idle, os.Getpid(), s.host.Stats().Devices["cpu"].PID)
	}
	return err
}

func withState(feed, outputs tensor.Map) tensor.Map {
	inputs := tensor.Map{}
	for name, value := range outputs {
		if entry, ok := strings.CutPrefix(name, "present."); ok {
			inputs["past_key_values."+entry] = value
		} else if input, ok := strings.CutPrefix(name, "next."); ok {
			inputs[input] = value
		}
	}
	maps.Copy(inputs, feed)
	return inputs
}

func readAll(paths []string) (map[string]tensor.Map, error) {
	feeds := map[string]tensor.Map{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if feeds[path], err = wire.ReadNPZ(bytes.NewReader(data), int64(len(data))); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return feeds, nil
}

func write(path string, outputs tensor.Map) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(wire.WriteNPZ(file, outputs), file.Close())
}

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }
