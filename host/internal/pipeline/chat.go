package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/text/chat"
	"github.com/tenon-runtime/tenon/host/internal/text/grammar"
)

// This file is what generate has for conversations, tool calls, and answers that follow a schema.

// chatting is a decoder's part in that.
type chatting struct {
	template *chat.Template
	// spellings has the tokens that an answer under a schema is made of.
	spellings func() *grammar.Vocabulary
}

type chatSettings struct {
	tools     chat.Tools
	variables chat.Variables
	schema    *grammar.Grammar
}

var chatSetters = map[string]func(s *chatSettings, v any) error{
	"tools":                func(s *chatSettings, v any) error { return parsed(&s.tools.List, v, chat.ParseTools) },
	"tool_choice":          func(s *chatSettings, v any) error { return parsed(&s.tools.Choice, v, chat.ParseToolChoice) },
	"chat_template_kwargs": func(s *chatSettings, v any) error { return parsed(&s.variables, v, chat.ParseVariables) },
	"parallel_tool_calls": func(s *chatSettings, v any) error {
		var several bool
		err := flag(&several, v)
		s.tools.OneCall = !several
		return err
	},
	"schema": func(s *chatSettings, v any) error {
		if s.schema = nil; v == nil || v == "null" {
			return nil
		}
		return parsed(&s.schema, v, grammar.Compile)
	},
}

// parsed stores what a function makes of a value's JSON.
func parsed[T any](to *T, v any, parse func([]byte) (T, error)) error {
	spelled, err := asJSON(v)
	if err != nil {
		return err
	}
	if *to, err = parse(spelled); err != nil {
		return inLongValue{err}
	}
	return nil
}

func (d *decoder) readChat() {
	d.Settings = append(d.Settings, slices.Sorted(maps.Keys(chatSetters))...)
	d.template = must(chat.Load(d.model.folder, d.Tokenizer))
	d.chats = !d.template.Absent
	d.spellings = sync.OnceValue(func() *grammar.Vocabulary {
		tokens := make([][]byte, d.vocabulary)
		for id := range tokens {
			if !d.Tokenizer.IsSpecial(id) && !slices.Contains(d.tokens.ends, id) {
				tokens[id] = d.Tokenizer.Bytes(id)
			}
		}
		return grammar.NewVocabulary(tokens)
	})
}

// conversations returns the tokens of each row of the input messages.
func (d *decoder) conversations(c *call) [][]int {
	conversations := c.strings("messages")
	rows := make([][]int, len(conversations))
	c.eachRow(len(rows), textsPerShare, func(row int) (err error) {
		rows[row], err = d.template.Prompt(c.Context(), conversations[row], c.tools, c.variables)
		c.Poll()
		return err
	})
	return rows
}

// constrain readies an answer for the schema and the tools.
func (c *completion) constrain() error {
	c.calls = c.template.NewCalls(c.tools)
	switch {
	case c.calls == nil && c.schema != nil:
		c.matcher = c.schema.NewMatcher(c.spellings())
	case c.schema != nil && !c.tools.Forced():
		return refusal{errors.New("the setting schema goes with tools only if tool_choice is none, required or a function")}
	case c.calls != nil && c.tools.Constrained():
		var err error
		if c.callSchema, err = grammar.Compile(c.template.CallSchema(c.tools)); err != nil {
			return refusal{fmt.Errorf("the setting tools: the schema of a call: %w", err)}
		}
		return c.constrainCall()
	}
	return nil
}

// constrainCall holds a call to its schema from the moment that it opens.
func (c *completion) constrainCall() error {
	if c.callSchema == nil || c.matcher != nil {
		return nil
	}
	start, open := c.calls.Opened()
	if !open {
		return nil
	}
	c.matcher = c.callSchema.NewMatcher(c.spellings())
	return c.matcher.AddText([]byte(start))
}

// choose samples a token, of those that the matcher allows.
func (c *completion) choose(logits []float32) (int, error) {
	if c.matcher == nil {
		return c.sampler.Choose(logits)
	}
	ends := c.tokens.ends
	if c.ignoreEnd {
		ends = nil
	}
	if err := c.matcher.Mask(logits, ends); err != nil {
		return 0, refusal{err}
	}
	token, err := c.sampler.Choose(logits)
	if err == nil {
		err = c.matcher.Add(token)
	}
	return token, err
}

// findCalls takes the text of tool calls out of the last piece, and gives the calls to the one that ends the answer.
func (c *completion) findCalls() error {
	if c.calls == nil {
		return nil
	}
	piece := &c.last
	if piece.Text = c.calls.Add(piece.Text); piece.Reason == "" {
		return c.constrainCall()
	}
	rest, calls := c.calls.End()
	if piece.Text, piece.ToolCalls = piece.Text+rest, calls; calls != nil && piece.Reason == Stop {
		piece.Reason = ToolCalls
	}
	return nil
}
