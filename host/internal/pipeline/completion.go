package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/text/chat"
	"github.com/tenon-runtime/tenon/host/internal/text/grammar"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// This file turns one sequence's logits into tokens, and its tokens into text.

// Why an answer ended.
const (
	// Stop is for one that the model ended, or a stop string did.
	Stop = "stop"
	// Length is for one that reached max_tokens or the end of the context.
	Length = "length"
	// ToolCalls is for one that the model ended after it had called tools.
	ToolCalls = "tool_calls"
)

// Piece is the next part of an answer.
type Piece struct {
	// Text is whole characters, and may be empty.
	Text string
	// Reason is empty but in the last piece.
	Reason string
	// ToolCalls are in the last piece, and are no part of any text.
	ToolCalls []chat.ToolCall
	// PromptTokens counts those of the prompt, and Tokens those of the answer so far.
	PromptTokens, Tokens int
	// LogProbs, if the setting logprobs is given, has the token that was just chosen, and then
	// so many of the likeliest. They are the model's own, before any setting changes them.
	LogProbs []LogProb
	// Row is the prompt that it answers, in a run of several.
	Row int

	offset int
}

// Offset counts the answer's characters before a piece's token. The pieces so far have fewer,
// while text is held back that may begin a stop string.
func Offset(p Piece) int { return p.offset }

func (p Piece) String() string { return p.Text }

// LogProb is a token, and the natural logarithm of its probability.
type LogProb struct {
	Token   int
	LogProb float32
}

type listenerKey struct{}

// WithListener returns a context under which a run tells listen of each piece of its answers.
// listen runs between a model's steps, so it must not block. It may be called once more after
// the run has been cancelled.
func WithListener(ctx context.Context, listen func(Piece)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

func listenerOf(ctx context.Context) func(Piece) {
	usage := UsageOf(ctx)
	listen, _ := ctx.Value(listenerKey{}).(func(Piece))
	return func(piece Piece) {
		usage.add(piece)
		if listen != nil {
			listen(piece)
		}
	}
}

// completion is one answer under way.
type completion struct {
	*session
	sampler *decode.Sampler
	// prompt counts the decoder's tokens before the answer. The answer has from least to most.
	prompt, least, most int

	detokenizer *tokenizer.Decoder
	stops       decode.Stops
	text        strings.Builder
	last        Piece
	// spelled counts the characters of the tokens so far.
	spelled int

	// calls is nil unless the model may call tools, and matcher while the answer is free.
	calls   *chat.Calls
	matcher *grammar.Matcher
	// callSchema, if not nil, is what a call must follow.
	callSchema *grammar.Grammar
}

func (s *session) newCompletion(prompt []int) (*completion, error) {
	sampling := s.sampling
	if !s.seeded {
		sampling.Seed = rand.Uint64()
	}
	c := &completion{session: s, sampler: decode.NewSampler(sampling, prompt), prompt: len(prompt), stops: decode.Stops{Strings: s.stop}}
	c.least, c.most = s.minTokens.after(len(prompt)), s.context-len(prompt)
	if s.maxTokens.count > 0 {
		c.most = min(c.most, s.maxTokens.after(len(prompt)))
	}
	if c.most < 1 {
		return nil, refusal{fmt.Errorf("%w: the prompt has %d tokens, and the checkpoint's max_length is %d; set max_tokens", ErrTooLong, len(prompt), s.maxTokens.count)}
	}
	c.detokenizer = s.Tokenizer.NewDecoder(slices.DeleteFunc(slices.Clone(prompt), s.hides)...)
	return c, nil
}

// hides reports whether a token is left out of the text.
func (s *session) hides(token int) bool { return s.skipSpecial && s.Tokenizer.IsSpecial(token) }

// next is [decode.Request.Next].
func (c *completion) next(logits []float32) (token int, more bool, err error) {
	var own []float32
	if c.logProbs != none {
		own = slices.Clone(logits)
	}
	c.sampler.Penalize(logits)
	c.applyRoles(logits)
	if err := c.process(logits, c.sampler.Tokens[:c.prompt], c.sampler.Tokens[c.prompt:]); err != nil {
		return 0, false, err
	}
	if token, err = c.choose(logits); err != nil {
		return 0, false, err
	}
	c.last.Tokens++
	c.last.offset = c.spelled
	c.last.Text, c.last.Reason = c.spell(token)
	if err := c.findCalls(); err != nil {
		return 0, false, err
	}
	c.last.LogProbs = logProbs(own, token, c.logProbs)
	c.text.WriteString(c.last.Text)
	c.listen(c.last)
	return token, c.last.Reason == "", nil
}

// applyRoles forbids and forces the tokens that the checkpoint says.
func (c *completion) applyRoles(logits []float32) {
	t, count := c.tokens, c.last.Tokens
	forbid(logits, t.suppressed)
	if count == 0 {
		forbid(logits, t.suppressedFirst)
	}
	if count < c.least {
		forbid(logits, t.ends)
	}
	switch {
	case c.matcher != nil: // It has the last word.
	case c.prompt+count == 1 && t.forcedFirst != nil:
		allowOnly(logits, t.forcedFirst)
	case count == c.most-1 && t.forcedLast != nil:
		allowOnly(logits, t.forcedLast)
	}
}

func forbid(logits []float32, tokens []int) {
	for _, token := range tokens {
		logits[token] = decode.Forbidden
	}
}

func allowOnly(logits []float32, tokens []int) {
	for i := range logits {
		logits[i] = decode.Forbidden
	}
	for _, token := range tokens {
		logits[token] = 0
	}
}

// spell returns the text that can be shown after a token, and why the answer ends there, if it does.
func (c *completion) spell(token int) (text, reason string) {
	atLimit := c.last.Tokens == c.most
	ends := slices.Contains(c.tokens.ends, token) && !c.ignoreEnd && (!atLimit || c.tokens.forcedLast == nil || c.matcher != nil)
	if !ends && (!c.hides(token) || c.calls != nil && c.calls.Needs(c.Tokenizer.Piece(token))) {
		text = c.detokenizer.Add(token)
	}
	switch {
	case ends || c.matcher != nil && c.matcher.Done():
		text, reason = text+c.detokenizer.Flush(), Stop
	case atLimit: // The first bytes of a character are no text.
		text, reason = text+strings.TrimRight(c.detokenizer.Flush(), "\uFFFD"), Length
	}
	c.spelled += utf8.RuneCountInString(text)
	text, stopped := c.stops.Add(text)
	switch {
	case stopped:
		return text, Stop
	case reason != "":
		return text + c.stops.Flush(), reason
	}
	return text, ""
}

func logProbs(logits []float32, chosen, others int) []LogProb {
	if logits == nil {
		return nil
	}
	decode.LogSoftmax(logits)
	list := []LogProb{{chosen, logits[chosen]}}
	for _, c := range decode.Best(nil, logits, others) {
		list = append(list, LogProb{c.Token, c.Score})
	}
	return list
}
