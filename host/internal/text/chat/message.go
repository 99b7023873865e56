package chat

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file turns conversations in JSON, as OpenAI's clients write them, into what templates expect.

// Message is one turn of a conversation.
type Message struct {
	// Role is system, developer, user, assistant or tool.
	Role    string `json:"role"`
	Content string `json:"content"`
	Name    string `json:"name,omitempty"`
	// ToolCalls are an assistant's. ToolCallID says which of them a tool's message answers.
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Reasoning is what an assistant thought before it answered, for templates that keep that.
	Reasoning string `json:"reasoning_content,omitempty"`
}

// ToolCall is a model's request to run a function.
type ToolCall struct {
	ID, Name string
	// Arguments is an object in JSON.
	Arguments string
}

type spelledCall struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// MarshalJSON writes the call as OpenAI does.
func (c ToolCall) MarshalJSON() ([]byte, error) {
	s := spelledCall{ID: c.ID, Type: "function"}
	s.Function.Name, s.Function.Arguments = c.Name, c.Arguments
	return json.Marshal(s)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *ToolCall) UnmarshalJSON(content []byte) error {
	var s spelledCall
	err := json.Unmarshal(content, &s)
	*c = ToolCall{s.ID, s.Function.Name, s.Function.Arguments}
	return err
}

// lastKeyWins is as in Python. A model may write a key twice, and its call comes back in the next turn.
var lastKeyWins = jsontext.AllowDuplicateNames(true)

// parse reads JSON, and keeps the order of its keys.
func parse(content []byte) value {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if len(content) > maxBytes {
		fail("expected at most %d MiB", maxBytes>>20)
	}
	if err := json.Unmarshal(content, new(jsontext.Value), lastKeyWins); err != nil {
		if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("at byte %d: %w", wrong.ByteOffset, wrong.Err)
		}
		fail("expected JSON: %w", err)
	}
	return decode(jsontext.NewDecoder(bytes.NewBuffer(content), lastKeyWins))
}

func decode(d *jsontext.Decoder) value {
	if d.StackDepth() > maxDepth/2 {
		fail("expected JSON that nests at most %d deep", maxDepth/2)
	}
	token, _ := d.ReadToken() // parse has checked them all
	v := jinja.None()
	switch token.Kind() {
	case '"':
		return jinja.NewString(token.String())
	case 't', 'f':
		return jinja.NewBool(token.Bool())
	case '0':
		if n, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return jinja.NewInt(n)
		}
		x, _ := strconv.ParseFloat(token.String(), 64)
		return jinja.NewFloat(x)
	case '[':
		for v = jinja.NewList(nil); d.PeekKind() != ']'; {
			v.AsList().Append(decode(d))
		}
	case '{':
		for v = jinja.NewDict(); d.PeekKind() != '}'; {
			v.AsDict().Set(decode(d).AsString(), decode(d))
		}
	default:
		return v
	}
	_, _ = d.ReadToken()
	return v
}

// marked returns a copy of a value in which every text is ready for a template.
func (s *specials) marked(v value) value {
	switch {
	case v.IsString():
		return jinja.NewString(s.mark(v.AsString()))
	case v.IsList():
		list := jinja.NewList(nil)
		for _, item := range v.AsList().Items {
			list.AsList().Append(s.marked(item))
		}
		return list
	case v.IsDict():
		table := jinja.NewDict()
		for _, key := range v.AsDict().Keys {
			table.AsDict().Set(s.mark(key), s.marked(v.AsDict().Data[key]))
		}
		return table
	}
	return v
}

// field follows a path such as "function.name".
func field(v value, path string) value { return attribute(v, jinja.NewString(path)) }

func isText(v value, choices ...string) bool {
	return v.IsString() && slices.Contains(choices, v.AsString())
}

// roles are the only ones, since some templates make a special token of a role.
var roles = []string{"system", "developer", "user", "assistant", "tool"}

func parseMessages(conversation string) []value {
	list := parse([]byte(conversation))
	if inner := field(list, "messages"); inner.IsList() && list.AsDict().Len() == 1 { // as in files for training
		list = inner
	}
	if !list.IsList() || list.AsList().Len() == 0 {
		fail(`expected a list of messages, such as [{"role": "user", "content": "Hello"}]`)
	}
	for i, message := range list.AsList().Items {
		if err := try(func() { prepareMessage(message) }); err != nil {
			fail("message %d: %w", i, err)
		}
	}
	return list.AsList().Items
}

func prepareMessage(message value) {
	if !isText(field(message, "role"), roles...) {
		fail("expected one of the roles %q", roles)
	}
	m := message.AsDict()
	m.Keys = slices.DeleteFunc(m.Keys, func(key string) bool { return m.Data[key].IsNone() }) // as transformers does
	calls := m.Data["tool_calls"]
	switch content := m.Data["content"]; {
	case content.IsList():
		m.Set("content", joinParts(content.AsList().Items))
	case !content.IsString() && (content.IsTruthy() || !calls.IsTruthy()):
		fail("expected its content as a text, got %s", kind(content))
	}
	if !calls.IsTruthy() {
		return
	}
	if !calls.IsList() {
		fail("expected its tool_calls as a list")
	}
	for _, call := range calls.AsList().Items {
		arguments := field(call, "function.arguments")
		if arguments.IsString() { // Templates expect the object, and clients send its text.
			if err := try(func() { arguments = parse([]byte(arguments.AsString() + when(!arguments.IsTruthy(), "{}"))) }); err != nil {
				fail("the arguments of a tool call: %w", err)
			}
		}
		if !field(call, "function.name").IsString() || !arguments.IsDict() {
			fail("expected each tool call to have a function with a name, and an object of arguments")
		}
		field(call, "function").AsDict().Set("arguments", arguments)
	}
}

func joinParts(parts []value) value {
	var text strings.Builder
	for _, part := range parts {
		if !isText(field(part, "type"), "text") || !field(part, "text").IsString() {
			fail("a part of the type %.40s is not supported, only text", field(part, "type").String())
		}
		text.WriteString(field(part, "text").AsString())
	}
	return jinja.NewString(text.String())
}
