package openai

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/task"
)

// This file is what completions and chats share: several choices, whole or as a stream.

const (
	// maxChoices bounds n times the number of prompts.
	maxChoices     = 128
	maxTopLogProbs = 20
	// What a reply takes for each token, and for each of its logprobs.
	pieceBytes, logProbBytes = 160, 512
)

// prompt starts one answer.
type prompt func(context.Context, ...host.RunOption) iter.Seq2[task.Piece, error]

// form is how a route writes its answers.
type form struct {
	idPrefix, whole, chunk string
	// choice writes the next pieces of a choice: all of them, or in a stream one.
	choice func(index int, pieces []task.Piece, streaming bool) object
	// opening, if not nil, is the delta that starts each choice of a stream. OpenAI's SDK would
	// count twice any logprobs or tool calls that came with it.
	opening object
}

// indexed is a piece of the choice at an index.
type indexed struct {
	index int
	task.Piece
}

// generation is a request for n choices of each prompt.
type generation struct {
	*tasks.Call
	form
	prompts              []prompt
	n                    int
	seed                 *int
	streaming, withUsage bool
}

func generate(c *tasks.Call, f form, prompts []prompt, texts []string) (any, error) {
	g := generation{Call: c, form: f, prompts: prompts, n: c.Count("n", 1, 1, maxChoices), streaming: c.Flag("stream")}
	count := g.n * len(prompts)
	if count > maxChoices {
		c.Fail("prompt", "expected at most %d choices in all, got %d", maxChoices, count)
		return nil, c.Err()
	}
	g.readOptions()
	if g.streaming {
		return nil, g.stream(texts)
	}
	answers, room := make([][]task.Piece, count), int(c.Service.Settings().RequestMemory)
	err := g.run(texts, func(p indexed) error {
		answers[p.index] = append(answers[p.index], p.Piece)
		size := pieceBytes + logProbBytes*len(p.LogProbs)
		if room -= size; room < 0 { // The claim of a lone request has no bound.
			return status.Error(codes.ResourceExhausted, "the reply is larger than the server's request_memory: set stream, or lower n, max_tokens or logprobs")
		}
		return c.Claim.Grow(size)
	})
	if err != nil {
		return nil, err
	}
	choices := make([]object, count)
	for i, pieces := range answers {
		choices[i] = g.choice(i, pieces, false)
	}
	return g.envelope(g.whole, choices, g.usage()), nil
}

func (g *generation) readOptions() {
	g.Ignore("user", "metadata", "store", "service_tier", "safety_identifier", "prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")
	g.Take("seed", &g.seed)
	if strings.HasPrefix(g.Peek("stop"), `"`) { // As a setting, text could spell a list.
		g.Settings["stop"] = g.Texts("stop")
	}
	options := g.Object.Object("stream_options")
	g.withUsage = options.Flag("include_usage")
	options.Ignore("include_obfuscation", "continuous_usage_stats")
	options.End()
}

func (g *generation) stream(texts []string) error {
	opened := 0
	err := g.run(texts, func(p indexed) error {
		for ; g.opening != nil && opened <= p.index; opened++ { // In order, whichever answers first, as the SDK needs.
			first := object{"index": opened, "delta": g.opening, "finish_reason": nil, "logprobs": nil}
			if err := g.Send(g.envelope(g.chunk, []object{first}, nil)); err != nil {
				return err
			}
		}
		if p.Text == "" && p.Reason == "" && p.LogProbs == nil {
			return nil
		}
		return g.Send(g.envelope(g.chunk, []object{g.choice(p.index, []task.Piece{p.Piece}, true)}, nil))
	})
	if err == nil && g.withUsage {
		err = g.Send(g.envelope(g.chunk, []object{}, g.usage()))
	}
	if err != nil {
		return err
	}
	return g.SendData([]byte("[DONE]"))
}

func (g *generation) envelope(kind string, choices []object, usage any) object {
	return object{
		"id": g.idPrefix + g.Record.ID, "object": kind, "created": g.Record.Began.Unix(), "model": g.Model.Name,
		"choices": choices, "usage": usage,
	}
}

// usage counts a prompt once, however many choices it has.
func (g *generation) usage() object {
	read, written := g.Record.Usage.Read.Load()/int64(g.n), g.Record.Usage.Generated.Load()
	return object{"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
}

// run generates every choice, and has take called with each piece, on the caller's goroutine.
func (g *generation) run(texts []string, take func(indexed) error) error {
	count := g.n * len(g.prompts)
	return g.Run(count, slices.Repeat(texts, g.n), func(ctx context.Context, options ...host.RunOption) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pieces, done := make(chan indexed), make(chan error, 1)
		go func() {
			defer close(pieces)
			group, ctx := errgroup.WithContext(ctx)
			group.SetLimit(inference.TextsAtOnce)
			for i := range count {
				group.Go(func() error { return g.answer(ctx, i, options, pieces) })
			}
			done <- group.Wait()
		}()
		for p := range pieces {
			if err == nil {
				err = take(p)
			}
			if err != nil {
				cancel()
			}
		}
		if failure := <-done; err == nil {
			return failure
		}
		return err
	})
}

// answer generates one choice. The choices of a prompt have seeds in a row, or they would be the same.
func (g *generation) answer(ctx context.Context, index int, options []host.RunOption, pieces chan<- indexed) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if g.seed != nil {
		options = append(slices.Clip(options), host.WithSettings(host.Settings{"seed": *g.seed + index%g.n}))
	}
	for piece, err := range g.prompts[index/g.n](ctx, options...) {
		if err != nil {
			return err
		}
		pieces <- indexed{index, piece}
	}
	return nil
}

func textOf(pieces []task.Piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// reasonOf is null until a choice has ended.
func reasonOf(pieces []task.Piece) any {
	if reason := pieces[len(pieces)-1].Reason; reason != "" {
		return reason
	}
	return nil
}

// finite gives a token that cannot come OpenAI's number for that, since JSON has no infinity.
func finite(logProb float32) float32 {
	if math.IsInf(float64(logProb), -1) {
		return -9999
	}
	return logProb
}
