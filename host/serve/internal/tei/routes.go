// Package tei has the routes of text-embeddings-inference, and the one on which Hugging Face's
// clients reach any task. Each takes the fields of a request from package tasks, calls package
// task, and gives the protocol's reply.
package tei

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

type object = map[string]any

// Register adds the routes to those behind a guard.
func Register(guard *web.Guard) {
	tasks.Route(guard, "POST /embed", of(embed, "text", "embed"))
	tasks.Route(guard, "POST /rerank", of(rerank, "", "rerank"))
	tasks.Route(guard, "POST /predict", of(predict, "text", "classify"))
	tasks.Route(guard, "POST /tokenize", of(tokenize, ""))
	tasks.Route(guard, "POST /{$}", anyTask)
	tasks.Route(guard, "GET /info", info)
	guard.Probes["/health"] = true
	guard.Routes.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		if reason := guard.Service.WhyNotReady(); reason != "" {
			web.Refuse(w, r, status.Error(codes.Unavailable, "the server is not ready: "+reason))
		}
	})
}

// of returns a route that first reads its fields, and chooses its model.
func of(answer tasks.Answer, input string, taskNames ...string) tasks.Answer {
	return tasks.JSON(func(c *tasks.Call) (any, error) {
		if err := c.Choose(input, taskNames...); err != nil {
			return nil, err
		}
		return answer(c)
	})
}

// takeDirection accepts only the side from which the checkpoint's tokenizer truncates.
func takeDirection(c *tasks.Call) {
	own, asked := "right", ""
	if c.Model.Task.Tokenizer.TruncatesLeft() {
		own = "left"
	}
	if c.Take("truncation_direction", &asked) && !strings.EqualFold(asked, own) {
		c.Fail("truncation_direction", "this checkpoint's tokenizer truncates on the %s", own)
	}
}

func embed(c *tasks.Call) (any, error) {
	takeDirection(c)
	c.Only("encoding_format", `"float"`)
	return c.Embed(c.Texts("inputs"))
}

func rerank(c *tasks.Call) (any, error) {
	var query string
	c.Need("query", &query)
	takeDirection(c)
	texts, echo := c.Texts("texts"), c.Flag("return_text")
	ranks, err := c.Rerank(query, texts)
	reply := make([]object, len(ranks))
	for i, rank := range ranks {
		reply[i] = object{"index": rank.Index, "score": rank.Score}
		if echo {
			reply[i]["text"] = texts[rank.Index]
		}
	}
	return reply, err
}

// predict reads a list of texts as TEI does: it is a pair, and a batch is a list of lists.
func predict(c *tasks.Call) (any, error) {
	var rows [][]*string
	batch := strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(c.Peek("inputs"), "[")), "[")
	if batch {
		c.Take("inputs", &rows)
	} else if texts := c.Texts("inputs"); len(texts) == 1 {
		rows = [][]*string{{&texts[0]}}
	} else {
		rows = make([][]*string, 1)
	}
	c.CheckRows("inputs", len(rows))
	var texts []string
	for _, row := range rows {
		if len(row) != 1 || row[0] == nil {
			c.Fail("inputs", `expected a text, or a batch such as [["one"], ["two"]]; a list of texts is a pair, which Tenon does not classify`)
			break
		}
		texts = append(texts, *row[0])
	}
	labels, err := classify(c, texts)
	if err != nil || batch {
		return labels, err
	}
	return labels[0], nil
}

// token has offsets in bytes, as TEI's do. A token that the tokenizer adds has none.
type token struct {
	ID      int    `json:"id"`
	Text    string `json:"text"`
	Special bool   `json:"special"`
	Start   *int   `json:"start"`
	Stop    *int   `json:"stop"`
}

func tokenize(c *tasks.Call) (any, error) {
	// A token and its JSON are large, and a text can have one for each byte.
	const mostBytes, tokenBytes = 1 << 20, 256
	t, wrap, name := c.Model.Task.Tokenizer, true, ""
	if t == nil {
		return nil, status.Errorf(codes.InvalidArgument, "the model %q has no tokenizer", c.Model.Name)
	}
	c.Take("add_special_tokens", &wrap)
	named := c.Take("prompt_name", &name)
	prompt, known := c.Model.Task.Prompts[name]
	if named && !known {
		c.Fail("prompt_name", "the checkpoint has no prompt %.100q", name)
	}
	texts, size := c.Texts("inputs"), 0
	for _, text := range texts {
		size += len(prompt) + len(text)
	}
	if size > mostBytes {
		c.Fail("inputs", "expected at most %d bytes of text, got %d", mostBytes, size)
	}
	if c.End(); c.Err() != nil {
		return nil, c.Err()
	}
	if err := c.Claim.Grow(size * tokenBytes); err != nil {
		return nil, err
	}
	reply := make([][]token, len(texts))
	return reply, c.Run(len(texts), nil, func(context.Context, ...host.RunOption) error {
		for i, text := range texts {
			reply[i] = tokensOf(t, prompt+text, wrap)
		}
		return nil
	})
}

func tokensOf(t *tokenizer.Tokenizer, text string, wrap bool) []token {
	found := t.Tokenize(text)
	if wrap {
		found = t.Wrap(found)
	}
	tokens := make([]token, len(found))
	for i, f := range found {
		tokens[i] = token{ID: f.ID, Text: t.Piece(f.ID), Special: true}
		if f.Text >= 0 {
			tokens[i] = token{ID: f.ID, Text: text[f.Start:f.End], Start: &found[i].Start, Stop: &found[i].End}
		}
	}
	return tokens
}
