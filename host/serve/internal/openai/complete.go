package openai

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// defaultCompletion is the protocol's max_tokens on this route. It yields to one that the model was loaded with.
const defaultCompletion = 16

func complete(c *tasks.Call) (any, error) {
	if err := c.Choose("", "generate"); err != nil {
		return nil, err
	}
	if !pipeline.Given(c.Model.Task, "max_tokens") {
		c.Settings["max_tokens"] = defaultCompletion
	}
	c.Only("echo", "false")
	c.Only("suffix", `""`)
	c.Only("best_of", "1")
	if top := c.Count("logprobs", -1, 0, maxTopLogProbs); top >= 0 {
		c.Settings["logprobs"] = top
	}
	generator := task.Wrap[task.Generator](c.Model.Loaded)
	var prompts []prompt
	var texts []string
	if c.HasIDs("prompt") {
		for _, ids := range takeIDs(c) {
			prompts = append(prompts, func(ctx context.Context, options ...host.RunOption) iter.Seq2[task.Piece, error] {
				return generator.GenerateFrom(ctx, ids, options...)
			})
		}
	} else {
		texts = c.Texts("prompt")
	}
	for _, text := range texts {
		prompts = append(prompts, func(ctx context.Context, options ...host.RunOption) iter.Seq2[task.Piece, error] {
			return generator.Generate(ctx, text, options...)
		})
	}
	writer := completion{c.Model.Task.Tokenizer}
	return generate(c, form{"cmpl-", "text_completion", "text_completion", writer.choice, nil}, prompts, texts)
}

// takeIDs takes the ids of one prompt, or of several.
func takeIDs(c *tasks.Call) [][]int {
	raw, prompts := c.Peek("prompt"), make([][]int, 1)
	if strings.Contains(raw, "null") { // encoding/json would read a 0
		c.Fail("prompt", "expected token ids, got null among them")
	}
	if strings.Contains(raw[1:], "[") {
		c.Take("prompt", &prompts)
	} else {
		c.Take("prompt", &prompts[0])
	}
	return prompts
}

// completion writes the choices of one request.
type completion struct{ tokenizer *tokenizer.Tokenizer }

func (w completion) choice(index int, pieces []task.Piece, _ bool) object {
	choice := object{"index": index, "text": textOf(pieces), "finish_reason": reasonOf(pieces), "logprobs": nil}
	var tokens, chosen, likeliest, offsets []any
	for _, piece := range pieces {
		if len(piece.LogProbs) == 0 {
			continue
		}
		top := map[string]float32{}
		for _, p := range piece.LogProbs {
			top[spell(w.tokenizer, p.Token)] = finite(p.LogProb)
		}
		own := piece.LogProbs[0]
		tokens, chosen = append(tokens, spell(w.tokenizer, own.Token)), append(chosen, finite(own.LogProb))
		likeliest, offsets = append(likeliest, top), append(offsets, pipeline.Offset(piece))
	}
	if tokens != nil {
		choice["logprobs"] = object{"tokens": tokens, "token_logprobs": chosen, "top_logprobs": likeliest, "text_offset": offsets}
	}
	return choice
}

// spell returns a token's text. Part of a character is written as OpenAI does, so that such tokens stay apart.
func spell(t *tokenizer.Tokenizer, id int) string {
	raw := t.Bytes(id)
	if utf8.Valid(raw) {
		return string(raw)
	}
	escaped := []byte("bytes:")
	for _, b := range raw {
		escaped = fmt.Appendf(escaped, `\x%02x`, b)
	}
	return string(escaped)
}
