package pipeline

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/decode"
)

// This file counts the work of a checkpoint, for a server to report.

// Usage counts the tokens of the runs under one context. A nil one counts nothing.
type Usage struct {
	Read, Generated atomic.Int64
	// FirstToken is when the first was generated, and nil until then.
	FirstToken atomic.Pointer[time.Time]
	// packed is what an encoder's run has read so far. A run that waits for memory may start over.
	packed atomic.Int64
}

type usageKey struct{}

// WithUsage returns a context whose runs count in u. An encoder's runs must come one at a time.
func WithUsage(ctx context.Context, u *Usage) context.Context {
	return context.WithValue(ctx, usageKey{}, u)
}

// UsageOf returns the usage of a context, or nil.
func UsageOf(ctx context.Context) *Usage {
	u, _ := ctx.Value(usageKey{}).(*Usage)
	return u
}

func (u *Usage) pack(tokens int64) {
	if u != nil {
		u.packed.Store(tokens)
	}
}

// EndRun counts what a run has read.
func (u *Usage) EndRun() {
	if u != nil {
		u.Read.Add(u.packed.Swap(0))
	}
}

func (u *Usage) add(piece Piece) {
	if u == nil {
		return
	}
	if u.Generated.Add(1) == 1 {
		u.FirstToken.Store(new(time.Now()))
	}
	if piece.Tokens == 1 {
		u.Read.Add(int64(piece.PromptTokens))
	}
}

// Work is what a checkpoint has computed since it was loaded.
type Work struct {
	// Batches counts a decoder's steps too. Fill sums the share of each that was used: of its
	// tokens for text, of its rows for pictures, and of its sequences for a decoder.
	Batches int
	Fill    float64
	// CachedTokens counts the tokens of prompts that had been computed already.
	CachedTokens int
}

// WorkOf returns the counts of a task. It reads nothing but those.
func WorkOf(t *Task) Work { return t.work() }

func (p *Pipeline) sumWork() (w Work) {
	seen := map[*Queue]bool{nil: true}
	for _, stage := range p.Stages {
		if q := stage.Queue; !seen[q] {
			seen[q] = true
			w.Batches += int(q.batches.Load())
			w.Fill += float64(q.filled.Load()) / float64(q.room())
		}
	}
	if p.decoder != nil {
		counts := &p.decoder.scheduler.Counts
		w.Batches += int(counts.Steps.Load())
		w.Fill += float64(counts.Rows.Load()) / decode.MaxRows
		w.CachedTokens = int(counts.Cached.Load())
	}
	return w
}
