package task

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"sync"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/internal/text/chat"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Piece is the next part of an answer: one for each token. Its Text is whole characters, and may
// be empty. The last piece has a Reason, which is [Stop], [Length] or [ToolCalls], and any ToolCalls.
// PromptTokens and Tokens count those of the prompt and of the answer so far. With the setting
// logprobs, LogProbs has the token that was chosen, and then so many of the likeliest.
type Piece = pipeline.Piece

// LogProb is a Token's id, and its LogProb: the natural logarithm of its probability.
type LogProb = pipeline.LogProb

// Message is one turn of a conversation. Its Role is system, developer, user, assistant or tool.
// Content is its text, and Name may say who wrote it. An assistant's message may have ToolCalls,
// and a tool's has the ToolCallID of the one that it answers. In JSON it has OpenAI's shape.
type Message = chat.Message

// ToolCall is a model's request to run the function of a Name, with Arguments that are an object in JSON. It has a new ID.
type ToolCall = chat.ToolCall

// Why an answer ended: the model or a stop string ended it, it reached max_tokens or the end
// of the context, or the model waits for the results of its tool calls.
const (
	Stop      = pipeline.Stop
	Length    = pipeline.Length
	ToolCalls = pipeline.ToolCalls
)

// Generator writes text with a language model.
type Generator struct{ model }

// NewGenerator loads a language model. Its settings, such as max_tokens, temperature and stop,
// have OpenAI's names and the checkpoint's defaults. Its Task lists them.
func NewGenerator(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Generator, error) {
	return load[Generator](ctx, h, target, "generate", options)
}

// Generate continues a prompt, which it takes as it is. Leaving the loop stops the work.
// An error is the last thing that it yields.
func (g *Generator) Generate(ctx context.Context, prompt string, options ...host.RunOption) iter.Seq2[Piece, error] {
	return stream(ctx, g.model, "prompt", []string{prompt}, options)
}

// GenerateFrom is Generate for a prompt of token ids.
func (g *Generator) GenerateFrom(ctx context.Context, ids []int, options ...host.RunOption) iter.Seq2[Piece, error] {
	return stream(ctx, g.model, "prompt_ids", lists.Convert[int64](ids), options)
}

// Chat is Generate for the assistant's next message in a conversation, which the checkpoint's chat
// template writes out. A special token that is typed in a message stays text. The settings tools
// and tool_choice let the model call functions.
func (g *Generator) Chat(ctx context.Context, messages []Message, options ...host.RunOption) iter.Seq2[Piece, error] {
	conversation, err := json.Marshal(messages)
	if err != nil {
		return func(yield func(Piece, error) bool) { yield(Piece{}, badInput{err}) }
	}
	return stream(ctx, g.model, "messages", []string{string(conversation)}, options)
}

// Join waits for a whole answer. It returns the last piece, with the text of all.
func Join(pieces iter.Seq2[Piece, error]) (whole Piece, _ error) {
	var text []byte
	for piece, err := range pieces {
		if err != nil {
			return Piece{}, err
		}
		whole, text = piece, append(text, piece.Text...)
	}
	whole.Text, whole.LogProbs = string(text), nil
	return whole, nil
}

// stream runs the model on one input, and yields what the run's listener hears.
func stream[T tensor.Element](ctx context.Context, m model, port string, input []T, options []host.RunOption) iter.Seq2[Piece, error] {
	return listenTo(ctx, m, pipeline.WithListener, port, input, options)
}

// listenTo is stream for any kind of listener, which listen adds to the run's context.
func listenTo[P any, T tensor.Element](
	ctx context.Context, m model, listen func(context.Context, func(P)) context.Context, port string, input []T, options []host.RunOption,
) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var run sync.WaitGroup
		defer run.Wait()
		defer cancel()
		heard, done := &backlog[P]{more: make(chan struct{}, 1)}, make(chan error, 1)
		run.Go(func() { done <- runOn(listen(ctx, heard.add), m, port, input, options) })
		for ended := false; !ended; {
			var err error
			select {
			case <-heard.more:
			case err = <-done:
				ended = true
			}
			for _, piece := range heard.take() {
				if !yield(piece, nil) {
					return
				}
			}
			if err != nil {
				yield(*new(P), err)
			}
		}
	}
}

func runOn[T tensor.Element](ctx context.Context, m model, port string, input []T, options []host.RunOption) error {
	t, err := tensor.From(input, len(input))
	if err != nil {
		return err
	}
	defer t.Release()
	outputs, err := m.loaded.Run(ctx, tensor.Map{port: t}, options...)
	outputs.Release()
	if failed, ok := errors.AsType[*host.RowError](err); ok { // There is only one row.
		return badInput{failed.Err}
	}
	return err
}

// badInput matches [host.ErrBadInput] as well as its cause.
type badInput struct{ error }

func (b badInput) Unwrap() []error { return []error{host.ErrBadInput, b.error} }

// backlog holds the pieces that a slow reader has yet to take, so that the model never waits for it.
type backlog[P any] struct {
	more   chan struct{}
	mu     sync.Mutex
	pieces []P
}

func (b *backlog[P]) add(piece P) {
	b.mu.Lock()
	b.pieces = append(b.pieces, piece)
	b.mu.Unlock()
	select {
	case b.more <- struct{}{}:
	default:
	}
}

func (b *backlog[P]) take() []P {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.pieces
	b.pieces = nil
	return taken
}
