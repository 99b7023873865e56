// Decode is Tenon's side of `bench/run generate`. It does the Work that generate.py describes,
// and prints the figures as JSON.
//
//	decode WORK.json
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

type work struct {
	Model, Precision string
	Tier             string
	Threads          int
	Trials           []trial
	Scored           []int
	Bandwidth        bool
}

type trial struct {
	Prompts [][]int
	Tokens  int
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: decode WORK.json")
	}
	var w work
	data, err := os.ReadFile(os.Args[1])
	check(err)
	check(json.Unmarshal(data, &w))
	check(json.NewEncoder(os.Stdout).Encode(w.do(context.Background())))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (w work) do(ctx context.Context) map[string]any {
	if w.Bandwidth {
		return map[string]any{"bytes_s": bandwidth(w.Threads)}
	}
	model := host.ModelConfig{Path: w.Model, Precision: w.Precision, Set: host.Settings{"temperature": 0, "ignore_eos": true}}
	models := map[string]host.ModelConfig{}
	if w.Scored != nil {
		models["dictate"] = host.ModelConfig{Graph: dictate(w.Scored[1:])}
		model.Stages = map[string]host.JobConfig{"logits": {Model: "dictate"}}
	}
	models["model"] = model
	device := host.DeviceConfig{Threads: w.Threads}
	if w.Tier != "" {
		device.Options = map[string]string{"tier": w.Tier}
	}
	h, err := host.Open(ctx, host.Config{Models: models, Devices: map[string]host.DeviceConfig{"cpu": device}})
	check(err)
	defer h.Close()
	g, err := task.NewGenerator(ctx, h, "model")
	check(err)
	if w.Scored != nil {
		return map[string]any{"log_probability": logProbability(ctx, g, w.Scored)}
	}
	var results []map[string]float64
	for _, t := range w.Trials {
		first, rate := t.run(ctx, g)
		results = append(results, map[string]float64{"first_s": first.Seconds(), "rate": rate})
	}
	return map[string]any{"trials": results}
}

// run returns the wait until every answer has begun, and the tokens a second from then to the end.
func (t trial) run(ctx context.Context, g *task.Generator) (first time.Duration, rate float64) {
	times, start := make([][]time.Duration, len(t.Prompts)), time.Now()
	var group sync.WaitGroup
	for i, prompt := range t.Prompts {
		group.Go(func() {
			for _, err := range g.GenerateFrom(ctx, prompt, host.WithSettings(host.Settings{"max_tokens": t.Tokens})) {
				check(err)
				times[i] = append(times[i], time.Since(start))
			}
		})
	}
	group.Wait()
	for _, own := range times {
		first = max(first, own[0])
	}
	// Answers that began sooner have had a token in each step since. The last of those are no part of the rate.
	var later []time.Duration
	for _, own := range times {
		nearest := 0
		for i, at := range own {
			if (at - first).Abs() < (own[nearest] - first).Abs() {
				nearest = i
			}
		}
		later = append(later, own[nearest+1:]...)
	}
	if len(later) == 0 {
		return first, 0
	}
	return first, float64(len(later)) / (slices.Max(later) - first).Seconds()
}

// dictate returns a stage that makes an answer be the given tokens.
func dictate(tokens []int) *graph.Graph {
	g := graph.New()
	logits, answer := g.Input("logits", tensor.Float32, graph.Any), g.Input("answer", tensor.Int64, graph.Any)
	next := g.Ints(tokens...).Apply("Gather", answer.Apply("Shape"))
	g.Output("dictated", logits.Apply("ScatterElements", next, logits.Max(0).Add(logits.Scalar(1))))
	return g
}

// logProbability is the mean over all but the first token of a text, which [dictate] has.
func logProbability(ctx context.Context, g *task.Generator, text []int) (mean float64) {
	for piece, err := range g.GenerateFrom(ctx, text[:1], host.WithSettings(host.Settings{"max_tokens": len(text) - 1, "logprobs": 0})) {
		check(err)
		if got, want := piece.LogProbs[0].Token, text[piece.Tokens]; got != want {
			log.Fatalf("token %d is %d, and %d was dictated", piece.Tokens, got, want)
		}
		mean += float64(piece.LogProbs[0].LogProb) / float64(len(text)-1)
	}
	return mean
}

// bandwidth returns the most bytes a second that some threads read, from far more memory than a cache holds.
func bandwidth(threads int) (best float64) {
	data := bytes.Repeat([]byte{1}, 1<<30)
	for range 8 {
		var group sync.WaitGroup
		start := time.Now()
		for share := range slices.Chunk(data, (len(data)+threads-1)/threads) {
			group.Go(func() {
				if bytes.IndexByte(share, 0) >= 0 {
					log.Fatal("the memory has changed")
				}
			})
		}
		group.Wait()
		best = max(best, float64(len(data))/time.Since(start).Seconds())
	}
	return best
}
