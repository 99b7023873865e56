// Package chat turns a conversation into the tokens of a prompt, by the Jinja template of a checkpoint and
// as transformers' apply_chat_template does, and finds the tool calls in an answer. Package pipeline calls it.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ardanlabs/jinja"
	"github.com/go-json-experiment/json"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// Template is how one model's conversations are written. It is safe for concurrent use.
type Template struct {
	// Absent is set if the model has none for a conversation without tools.
	Absent bool

	tokenizer *tokenizer.Tokenizer
	specials  func() *specials
	// These compile on first use, so that a faulty template does not keep a model from plain prompts.
	usual, withTools func() (*program, error)
	format           *callFormat // nil if Tenon does not know how the model calls tools
	work             int         // maxWork, but in tests
}

// The names of the templates that are used, of those that a checkpoint may have.
const usualName, toolsName = "default", "tool_use"

// Load reads the templates in a checkpoint's folder. It is no error if there are none.
func Load(fsys fs.FS, t *tokenizer.Tokenizer) (*Template, error) {
	sources := map[string]string{}
	for _, file := range [][2]string{{usualName, "chat_template.jinja"}, {toolsName, "additional_chat_templates/tool_use.jinja"}} {
		content, err := fs.ReadFile(fsys, file[1])
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		sources[file[0]] = strings.TrimPrefix(string(content), "\ufeff")
	}
	if len(sources) > 0 {
		return New(sources, t), nil
	}
	content, err := fs.ReadFile(fsys, "tokenizer_config.json")
	if err == nil {
		err = sourcesInConfig(content, sources)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return New(sources, t), nil
}

func sourcesInConfig(content []byte, sources map[string]string) error {
	var config struct {
		Template any `json:"chat_template"`
	}
	err := json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), &config, lastKeyWins)
	if source, ok := config.Template.(string); ok {
		sources[usualName] = source
	}
	list, _ := config.Template.([]any)
	for _, item := range list {
		entry, _ := item.(map[string]any)
		name, _ := entry["name"].(string)
		sources[name], _ = entry["template"].(string)
	}
	return err
}

// ErrNoTemplate is for a conversation with a model that has no template.
var ErrNoTemplate = errors.New("the model has no chat template; give it a prompt, or take one that is tuned for chat")

// New takes templates by name: "default", and "tool_use" if a conversation with tools has another.
func New(sources map[string]string, t *tokenizer.Tokenizer) *Template {
	compiled := func(source string) func() (*program, error) {
		return sync.OnceValues(func() (p *program, err error) {
			switch {
			case source == "":
				return nil, ErrNoTemplate
			case len(source) > maxTemplateBytes:
				return nil, fmt.Errorf("the chat template has %d bytes, and the limit is %d", len(source), maxTemplateBytes)
			}
			return p, inTemplate(func() { p = compile(source) })
		})
	}
	forTools := cmp.Or(sources[toolsName], sources[usualName])
	return &Template{
		Absent: sources[usualName] == "", tokenizer: t, specials: sync.OnceValue(func() *specials { return newSpecials(t) }),
		usual: compiled(sources[usualName]), withTools: compiled(forTools), format: formatOf(forTools), work: maxWork,
	}
}

func inTemplate(f func()) error {
	if err := try(f); err != nil {
		return fmt.Errorf("the chat template: %w", err)
	}
	return nil
}

// Variables are more values for a template, such as enable_thinking.
type Variables map[string]value

// ParseVariables reads an object in JSON.
func ParseVariables(content []byte) (variables Variables, err error) {
	err = try(func() {
		table := parse(content)
		if table.IsNone() {
			return
		} else if !table.IsDict() {
			fail("expected an object")
		}
		variables = table.AsDict().Data
		for name := range variables {
			if name == "messages" || name == "tools" || globals[name] != nil || strings.HasPrefix(name, own) {
				fail("expected no %.40q in it", name)
			}
		}
	})
	return variables, err
}

// Prompt returns the tokens that ask for the assistant's next message. conversation is a list of messages in JSON.
func (t *Template) Prompt(ctx context.Context, conversation string, tools Tools, variables Variables) ([]int, error) {
	marked, err := t.write(ctx, conversation, tools, variables)
	if err != nil {
		return nil, err
	}
	tokens := t.tokenizer.TokenizeWithPlain(unmark(marked))
	ids := make([]int, len(tokens))
	for i, token := range tokens {
		ids[i] = token.ID
	}
	return ids, nil
}

// write returns the prompt's text, with its marks.
func (t *Template) write(ctx context.Context, conversation string, tools Tools, variables Variables) (text string, err error) {
	compiled := t.usual
	if tools.Offered() {
		compiled = t.withTools
	}
	p, err := compiled()
	if err != nil {
		return "", err
	}
	var messages []value
	if err := cmp.Or(try(func() { messages = parseMessages(conversation) }), tools.check()); err != nil {
		return "", err
	}
	for _, message := range messages {
		if isText(field(message, "role"), "developer") && !p.mentions("developer") {
			message.AsDict().Set("role", jinja.NewString("system"))
		}
	}

	s := t.specials()
	scope := map[string]value{"tools": jinja.None(), "documents": jinja.None(), "add_generation_prompt": jinja.NewBool(true)}
	for role, piece := range t.tokenizer.Roles() {
		scope[role] = jinja.NewString(piece)
	}
	for name, v := range variables {
		scope[name] = s.marked(v)
	}
	scope["messages"] = s.marked(jinja.NewList(messages))
	if tools.Offered() {
		scope["tools"] = s.marked(tools.List.value)
	}
	if err := inTemplate(func() { text = p.render(ctx, s, t.work, scope) }); err != nil {
		return "", err
	}
	if err := t.checkShown(text, messages, tools); err != nil {
		return "", err
	}
	if tools.Forced() {
		text += t.format.lead
	}
	return text, nil
}

func (p *program) mentions(word string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.texts)), func(text value) bool { return text.AsString() == word })
}

// checkShown returns an error if a template has left out the tools, or the calls of them.
func (t *Template) checkShown(marked string, messages []value, tools Tools) error {
	text, _ := unmark(marked)
	if tools.Offered() {
		if p, _ := t.withTools(); !p.names["tools"] || !strings.Contains(text, tools.List.functions[0].name) {
			return errors.New("the setting tools: the model's chat template ignores tools")
		}
		if t.format == nil {
			return errors.New("the setting tools: Tenon reads tool calls as Qwen, Hermes, Llama 3 and Mistral write them, and this model's chat template has another way")
		}
	}
	for i, message := range messages {
		if calls := field(message, "tool_calls"); calls.IsTruthy() && !strings.Contains(text, field(calls.AsList().Get(0), "function.name").AsString()) {
			return fmt.Errorf("message %d: the model's chat template ignores tool_calls", i)
		}
	}
	return nil
}
