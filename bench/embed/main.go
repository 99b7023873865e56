// Embed takes one turn of `bench/run text`. It embeds the lines of a file so many times, and
// prints JSON: what each call cost, and the last call's vectors.
//
//	embed [-threads N] [-calls N] [-tier T] [-precision P] CHECKPOINT TEXTS.txt
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

func main() {
	log.SetFlags(0)
	threads := flag.Int("threads", 1, "tokenize and compute with `N` threads")
	calls := flag.Int("calls", 1, "embed the texts `N` times")
	tier := flag.String("tier", "", "hold the device to one `tier` of kernels")
	precision := flag.String("precision", "", "load the model at this `precision`")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: embed [flags] CHECKPOINT TEXTS.txt")
	}
	runtime.GOMAXPROCS(*threads)
	device := host.DeviceConfig{Threads: *threads}
	if *tier != "" {
		device.Options = map[string]string{"tier": *tier}
	}
	if err := turn(context.Background(), device, flag.Arg(0), *precision, flag.Arg(1), *calls); err != nil {
		log.Fatal(err)
	}
}

func turn(ctx context.Context, device host.DeviceConfig, checkpoint, precision, file string, calls int) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	h, err := host.Open(ctx, host.Config{Devices: map[string]host.DeviceConfig{"cpu": device}})
	if err != nil {
		return err
	}
	defer h.Close()
	e, err := task.NewEmbedder(ctx, h, checkpoint, host.AtPrecision(precision))
	if err != nil {
		return err
	}
	var result struct {
		Calls   []float64   `json:"calls_ms"`
		Vectors [][]float32 `json:"vectors"`
	}
	texts := strings.Split(string(content), "\n")
	for range calls {
		start := time.Now()
		if result.Vectors, err = e.Embed(ctx, texts); err != nil {
			return err
		}
		result.Calls = append(result.Calls, time.Since(start).Seconds()*1000)
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
