package chat

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file finds the tool calls in an answer while it is written.

// callFormat is how a family of models writes a call: an object with a name and arguments, between markers.
type callFormat struct {
	// markers begins with what opens a call. Without any, a call is an answer that starts with a brace.
	markers []string
	// lead ends the prompt of an answer that must be a call.
	lead string
	// arguments is the key that it has for them.
	arguments string
}

const hermesEnd = "</tool_call>"

// formatOf tells the format from how a template writes the calls of earlier turns.
func formatOf(source string) *callFormat {
	switch {
	case strings.Contains(source, "[TOOL_CALLS]"): // Mistral
		return &callFormat{[]string{"[TOOL_CALLS]", "[ARGS]", "[CALL_ID]"}, "[TOOL_CALLS]", "arguments"}
	case strings.Contains(source, "<tool_call>") && strings.Contains(strings.ReplaceAll(source, `\"`, `"`), `"arguments":`): // Qwen and Hermes
		return &callFormat{[]string{"<tool_call>", hermesEnd}, "<tool_call>\n", "arguments"}
	case strings.Contains(source, "ipython") && strings.Contains(source, `"parameters":`): // Llama 3
		return &callFormat{arguments: "parameters"}
	}
	return nil
}

// Calls takes the tool calls out of one answer.
type Calls struct {
	format *callFormat
	tools  Tools
	// held is the text that has not been shown: the start of a marker, or everything since a call has opened.
	held        strings.Builder
	open, begun bool
}

// NewCalls returns nil if the answer can have none.
func (t *Template) NewCalls(tools Tools) *Calls {
	if !tools.Offered() || t.format == nil {
		return nil
	}
	return &Calls{format: t.format, tools: tools, open: tools.Forced()}
}

// Needs reports whether a special token is a marker, which Add must be given as text.
func (c *Calls) Needs(piece string) bool { return slices.Contains(c.format.markers, piece) }

// Add takes more of the answer, and returns what is surely no part of a call.
func (c *Calls) Add(piece string) (shown string) {
	c.held.WriteString(piece)
	if c.open {
		return ""
	}
	text := c.held.String()
	keep := len(text)
	if c.format.markers == nil {
		if c.open = !c.begun && strings.HasPrefix(strings.TrimSpace(text), "{"); c.open {
			keep = 0
		}
	} else if keep = strings.Index(text, c.format.markers[0]); keep >= 0 {
		c.open = true
	} else {
		for keep = max(0, len(text)-len(c.format.markers[0])); !strings.HasPrefix(c.format.markers[0], text[keep:]); {
			keep++
		}
	}
	if !c.begun && strings.TrimSpace(text[:keep]) == "" { // Space before a call is no message.
		return ""
	}
	c.begun = true
	c.held.Reset()
	c.held.WriteString(text[keep:])
	return text[:keep]
}

// Opened reports whether a call has begun, and returns what there is of it.
func (c *Calls) Opened() (start string, open bool) { return c.skipMarkers(c.held.String()), c.open }

func (c *Calls) skipMarkers(text string) string {
	for before := ""; before != text; {
		before, text = text, strings.TrimLeft(text, " \t\r\n;,")
		for _, marker := range c.format.markers {
			text = strings.TrimPrefix(text, marker)
		}
	}
	return text
}

// End returns the calls, and as text whatever was held back and is no call of one of the tools.
func (c *Calls) End() (text string, calls []ToolCall) {
	for text = c.held.String(); c.open; {
		rest := c.skipMarkers(text)
		if rest == "" && calls != nil {
			return "", calls
		}
		found, size := c.read(rest)
		if found == nil {
			break
		}
		calls, text = append(calls, found...), rest[size:]
		if after, closed := strings.CutPrefix(strings.TrimLeftFunc(text, isSpace), hermesEnd); closed {
			text = after
		}
	}
	return text, calls
}

// namedCall is how Mistral's later models start a call.
var namedCall = regexp.MustCompile(`^([\w.:-]+)(?:\[CALL_ID\]\w*)?\[ARGS\]`)

// writtenCall is a call as a model writes it.
type writtenCall struct {
	Name       string         `json:"name"`
	Arguments  jsontext.Value `json:"arguments"`
	Parameters jsontext.Value `json:"parameters"`
}

// read returns the calls that a text starts with, and how many bytes they take.
func (c *Calls) read(text string) (calls []ToolCall, size int) {
	named := namedCall.FindStringSubmatch(text)
	if named != nil {
		size = len(named[0])
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text[size:]), lastKeyWins)
	content, err := decoder.ReadValue()
	written := make([]writtenCall, 1)
	switch {
	case err != nil:
	case named != nil:
		written[0] = writtenCall{Name: named[1], Arguments: content}
	case content.Kind() == '[':
		err = json.Unmarshal(content, &written, lastKeyWins)
	default:
		err = json.Unmarshal(content, &written[0], lastKeyWins)
	}
	for _, w := range written {
		arguments := jsontext.Value("{}")
		if w.Arguments != nil {
			arguments = w.Arguments
		} else if w.Parameters != nil {
			arguments = w.Parameters
		}
		if err != nil || !c.tools.has(w.Name) || arguments.Kind() != '{' {
			return nil, 0
		}
		calls = append(calls, ToolCall{rand.Text()[:callIDLength], w.Name, string(arguments)})
	}
	return calls, size + int(decoder.InputOffset())
}

// callIDLength is the only one that Mistral's templates take.
const callIDLength = 9
