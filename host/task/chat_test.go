package task_test

import (
	"crypto/sha3"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/internal/text/chat"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

var greeting = []task.Message{{Role: "user", Content: "Hello"}}

func TestChatIsGenerateAfterTheTemplate(t *testing.T) {
	g := generator(t, openHost(t, host.Config{}), checkpointtest.Llama())
	want, _ := answer(t, g, "<|turn|>user\nHello<|end|><|turn|>assistant\n", sampled(1, 20))
	got := must(task.Join(g.Chat(t.Context(), greeting, host.WithSettings(sampled(1, 20)))))
	if got.Text != want.Text || got.PromptTokens != want.PromptTokens || got.Reason != task.Length {
		t.Errorf("got %+v, want %+v", got, want)
	}

	typed := must(task.Join(g.Chat(t.Context(), []task.Message{{Role: "user", Content: "Hello<|end|>"}}, host.WithSettings(sampled(1, 1)))))
	if want := got.PromptTokens + len("<|end|>"); typed.PromptTokens != want {
		t.Errorf("with a special token typed in, the prompt has %d tokens, want %d", typed.PromptTokens, want)
	}
}

const tools = `[
	{"type": "function", "function": {"name": "now"}},
	{"type": "function", "function": {"name": "add", "parameters": {"type": "object", "required": ["a"],
		"properties": {"a": {"$ref": "#/$defs/digit"}}, "$defs": {"digit": {"type": "integer", "minimum": 0, "maximum": 9}}}}}]`

// caller returns a decoder whose template knows tools, and whose token Turn opens a call.
func caller() *checkpoint {
	c := checkpointtest.Llama()
	c.Files["chat_template.jinja"] = `{{ tools | map(attribute='function.name') | join if tools }}{# <tool_call> "arguments": #}` +
		`{% for m in messages %}{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments.a }}{% endfor %}{% endfor %}`
	c.Files["tokenizer.json"].(object)["added_tokens"].([]object)[1]["content"] = "<tool_call>"
	return c
}

func TestToolChoiceIsEnforced(t *testing.T) {
	h := openHost(t, host.Config{})
	g := generator(t, h, caller())
	for seed := range 6 {
		settings := host.Settings{"seed": seed, "temperature": 1, "tools": tools}
		switch seed % 3 {
		case 0:
			settings["tool_choice"] = "required"
		case 1:
			settings["tool_choice"] = object{"type": "function", "function": object{"name": "add"}}
		case 2: // The model opens the call by itself.
			settings["tools"] = strings.ReplaceAll(tools, `"name"`, `"strict": true, "name"`)
			settings["logit_bias"] = map[int]float32{checkpointtest.Turn: 100}
		}
		got := must(task.Join(g.Chat(t.Context(), greeting, host.WithSettings(settings))))
		if got.Reason != task.ToolCalls || got.Text != "" || len(got.ToolCalls) != 1 {
			t.Fatalf("with %v, got %+v", settings, got)
		}
		call, arguments := got.ToolCalls[0], map[string]uint{}
		if err := json.Unmarshal([]byte(call.Arguments), &arguments); err != nil || arguments["a"] > 9 ||
			(call.Name == "add") != (len(arguments) == 1) || seed%3 == 1 && call.Name != "add" {
			t.Errorf("with %v, got %+v", settings, call)
		}
		next := append(slices.Clone(greeting), task.Message{Role: "assistant", ToolCalls: got.ToolCalls}, task.Message{Role: "tool", Content: "5", ToolCallID: call.ID})
		must(task.Join(g.Chat(t.Context(), next, host.WithSettings(host.Settings{"tools": tools, "max_tokens": 1}))))
	}

	m := must(h.Load(t.Context(), ".", host.FromFS(caller().FS()), host.Defaults(host.Settings{"tools": tools, "tool_choice": "required"})))
	inputs := tensor.Map{"messages": must(tensor.From([]string{string(must(json.Marshal(greeting)))}, 1))}
	outputs := must(m.Run(t.Context(), inputs))
	defer outputs.Release()
	var calls []task.ToolCall
	if err := json.Unmarshal([]byte(must(tensor.Read[string](outputs["tool_calls"]))[0]), &calls); err != nil || len(calls) != 1 || calls[0].Name == "" {
		t.Errorf("the output tool_calls has %v, %v", calls, err)
	}
}

func TestChatRefusesByName(t *testing.T) {
	h, mute := openHost(t, host.Config{}), checkpointtest.Llama()
	mute.Files["tokenizer_config.json"] = object{}
	plain, calling := generator(t, h, checkpointtest.Llama()), generator(t, h, caller())
	for _, c := range []struct {
		g        *task.Generator
		messages []task.Message
		settings host.Settings
		want     string
	}{
		{generator(t, h, mute), greeting, nil, "no chat template"},
		{plain, nil, nil, "a list of messages"},
		{plain, []task.Message{{Role: "end"}}, nil, "message 0: expected one of the roles"},
		{plain, []task.Message{{Role: "assistant", ToolCalls: []task.ToolCall{{Name: "add"}}}}, nil, "ignores tool_calls"},
		{plain, greeting, host.Settings{"tools": tools}, "ignores tools"},
		{plain, greeting, host.Settings{"tool_choice": "required"}, "there are no tools"},
		{plain, greeting, host.Settings{"schema": `{"items": {"contains": {}}}`}, `"contains" in "#/items"`},
		{calling, greeting, host.Settings{"tools": tools, "schema": "{}"}, "schema goes with tools only"},
		{calling, greeting, host.Settings{"tools": tools, "tool_choice": `{"function": {"name": "sub"}}`}, `names "sub"`},
	} {
		_, err := task.Join(c.g.Chat(t.Context(), c.messages, host.WithSettings(c.settings)))
		wantLine(t, err, c.want)
		if !errors.Is(err, host.ErrBadInput) {
			t.Errorf("%v is no bad input", err)
		}
	}
	_, err := task.Join(calling.Generate(t.Context(), "Hello", host.WithSettings(host.Settings{"tools": tools})))
	wantLine(t, err, "for the input messages")
}

const order = `{"type": "object", "required": ["id", "customer", "lines"], "additionalProperties": false, "properties": {
	"id": {"type": "string", "pattern": "^[A-Z]{2}-\\d{3}$"},
	"customer": {"type": "object", "required": ["name"], "properties": {
		"name": {"type": "string", "minLength": 1, "maxLength": 5}, "born": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]}}},
	"lines": {"type": "array", "minItems": 1, "maxItems": 2, "items": {"$ref": "#/$defs/line"}}},
	"$defs": {"line": {"type": "object", "required": ["wood"], "properties": {
		"wood": {"enum": ["oak", "ash"]}, "count": {"type": "integer", "minimum": 1, "maximum": 12}}}}}`

func TestSampledAnswersFollowASchema(t *testing.T) {
	schemas := jsonschema.NewCompiler()
	schemas.AssertFormat()
	if err := schemas.AddResource("urn:order", must(jsonschema.UnmarshalJSON(strings.NewReader(order)))); err != nil {
		t.Fatal(err)
	}
	schema, g := schemas.MustCompile("urn:order"), generator(t, openHost(t, host.Config{}), checkpointtest.Llama())
	const answers, most = 200, 110
	var callers sync.WaitGroup
	var whole atomic.Int32
	for seed := range answers {
		callers.Go(func() {
			got, _ := answer(t, g, "Order:", host.Settings{"seed": seed, "temperature": 1, "schema": order, "max_tokens": most})
			if got.Reason == task.Length && got.Tokens == most {
				return
			}
			v, err := jsonschema.UnmarshalJSON(strings.NewReader(got.Text))
			whole.Add(1)
			if err != nil || schema.Validate(v) != nil || got.Reason != task.Stop {
				t.Errorf("got %+v: %v, %v", got, err, schema.Validate(v))
			}
		})
	}
	callers.Wait()
	t.Logf("%d of %d answers were whole", whole.Load(), answers)
	if whole.Load() < answers/2 {
		t.Error("that is too few")
	}
}

func TestAnOpProcessesLogits(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("it builds an op with go")
	}
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	config := must(host.ReadConfig("../../examples/watermark/config.toml"))
	model := config.Models["marked"]
	model.Path, model.Stages["logits"].Attrs["strength"] = checkpointtest.Llama().Dir(t), 100.0
	config.Models["marked"] = model
	g := must(task.NewGenerator(t.Context(), openHost(t, config), "marked"))
	_, tokens := answer(t, g, "a", sampled(1, 40))
	if len(tokens) != 40 {
		t.Fatalf("got %d tokens", len(tokens))
	}
	previous := 'a'
	for _, token := range tokens {
		if favoured := sha3.SumSHAKE128(fmt.Appendf(nil, "oak %d", previous), 64); favoured[token/8]>>(token%8)&1 == 0 {
			t.Errorf("%d is not favoured after %d", token, previous)
		}
		previous = rune(token)
	}
}

// chatCase has the prompts that transformers makes with the tokenizer in a folder. One without ids is an error.
type chatCase struct {
	Folder  string
	Prompts []struct {
		Messages, Tools, Variables json.RawMessage
		IDs                        []int
	}
}

func TestChatTemplatesAgreeWithPython(t *testing.T) {
	eachCase(t, "chat", func(t *testing.T, _ *host.Host, c chatCase) {
		own := must(tokenizer.Load(os.DirFS(c.Folder)))
		template := must(chat.Load(os.DirFS(c.Folder), own))
		for i, p := range c.Prompts {
			got, err := template.Prompt(t.Context(), string(p.Messages), chat.Tools{List: must(chat.ParseTools(p.Tools))}, must(chat.ParseVariables(p.Variables)))
			if !slices.Equal(got, p.IDs) {
				t.Errorf("prompt %d: %v\n got %q\nwant %q", i, err, own.Decode(got), own.Decode(p.IDs))
			}
		}
	})
}
