package cli

import (
	"context"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/task"
)

// This file times a language model's tokens.

// Unless the user says otherwise, bench times so many answers, each of so many tokens.
const answerRuns, answerTokens = 5, 64

// tokenClock times the pieces of a run.
type tokenClock struct {
	start time.Time
	// first and last are when pieces came.
	first, last time.Duration
	// later counts the tokens after each answer's first, which is the one that waits for the prompt.
	prompts, answers, later int
}

func (c *tokenClock) tick(piece task.Piece) {
	if c.last = time.Since(c.start); c.answers == 0 {
		c.first = c.last
	}
	if piece.Tokens == 1 {
		c.prompts, c.answers = c.prompts+piece.PromptTokens, c.answers+1
	} else {
		c.later++
	}
}

func (c *tokenClock) rate() float64 {
	if c.last == c.first {
		return 0
	}
	return float64(c.later) / (c.last - c.first).Seconds()
}

type tokenTimings struct {
	PromptTokens int `json:"prompt_tokens"`
	Tokens       int `json:"tokens"`
	// FirstToken is of the very first run, since the others find the prompt's pages ready.
	FirstToken float64 `json:"first_token_ms"`
	Rate       float64 `json:"tokens_per_s"`
}

// fixLength makes every run's answers equally long, unless the settings that the user gave say how they end.
func (a *app) fixLength(t *target) {
	given, _ := parsePairs("--set", a.task.set) // They have been parsed before.
	settings := host.Settings{"max_tokens": answerTokens, "ignore_eos": true}
	for key := range settings {
		if _, ok := given[key]; ok {
			delete(settings, key)
		}
	}
	t.options = []host.RunOption{host.WithSettings(settings)}
}

// tokenClocks has one for each run.
type tokenClocks []*tokenClock

// listen starts the clock of a run under the context that it returns.
func (c *tokenClocks) listen(ctx context.Context) context.Context {
	clock := &tokenClock{start: time.Now()}
	*c = append(*c, clock)
	return pipeline.WithListener(ctx, clock.tick)
}

func (c tokenClocks) timings() *tokenTimings {
	var rates []float64
	for _, clock := range c[warmUpRuns:] {
		rates = append(rates, clock.rate())
	}
	slices.Sort(rates)
	return &tokenTimings{c[0].prompts, c[0].answers + c[0].later, milliseconds(c[0].first), rates[len(rates)/2]}
}
