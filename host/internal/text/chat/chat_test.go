package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// testTokenizer spells everything in bytes, but for two special tokens and a third that is found in any case.
var testTokenizer = func() *tokenizer.Tokenizer {
	vocabulary := map[string]int{}
	for b := range 256 {
		vocabulary[fmt.Sprintf("<0x%02X>", b)] = b
	}
	return must(tokenizer.Load(fstest.MapFS{
		"tokenizer_config.json": {Data: []byte(`{"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}`)},
		"tokenizer.json": {Data: fmt.Appendf(nil, `{"model": {"type": "BPE", "byte_fallback": true, "vocab": %s, "merges": []},
			"normalizer": {"type": "Lowercase"}, "decoder": {"type": "ByteFallback"},
			"added_tokens": [{"id": 256, "content": "[inst]", "special": true, "normalized": true}]}`, must(json.Marshal(vocabulary)))},
	}))
}()

const hello = `[{"role": "user", "content": "hello"}]`

func template(source string) *Template {
	return New(map[string]string{usualName: source}, testTokenizer)
}
func family(name string) string { return string(must(os.ReadFile("testdata/" + name + ".jinja"))) }

// snippets are templates with what they make. .ci/run checkpoints checks that transformers agrees.
func snippets() (pairs [][2]string) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/snippets.json")), &pairs); err != nil {
		panic(err)
	}
	return pairs
}

func TestSnippets(t *testing.T) {
	for _, s := range snippets() {
		if got, err := template(s[0]).write(t.Context(), hello, Tools{}, nil); got != s[1] {
			t.Errorf("%s: %v\n got %q\nwant %q", s[0], err, got, s[1])
		}
	}
}

var faulty = map[string]string{
	"{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}":             "too much work",
	"{% set n = namespace(s='a') %}{% for i in range(99) %}{% set n.s = n.s + n.s %}{% endfor %}":  "more than 16 MiB",
	"{% set n = namespace(s=[1]) %}{% for i in range(99) %}{% set n.s = [n.s, n.s] %}{% endfor %}": "too much work",
	"{% set s = 'a' * 9999999 %}{{ s }}{{ s }}":                                                    "more than 16 MiB",
	"{{ 'ab' * 9223372036854775807 }}":                                                             "more than 16 MiB",
	"{{ ('a' * 99999).replace('a', 'b' * 99999) }}":                                                "more than 16 MiB",
	"{{ range(9999999999) }}":                                                                      "more than 100000",
	"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}":                                              "128 deep",
	"{% set n = namespace() %}{% set n.n = n %}{{ n == n }}":                                       "a namespace in another value",
	"{{ __leave() }}":                                 `"__leave"`,
	"{{ messages.append(1) }}":                        `method "append"`,
	"{{ 1 | batch }}":                                 `filter "batch"`,
	"\n\n{% include 'other' %}":                       `line 3: the tag "include"`,
	"{{ 'a' + none }}":                                "applies + to a text and None",
	"{{ raise_exception('No ' ~ messages[0].role) }}": `says "No user"`,
	"{{ (1 }}":                                        "ends too soon",
}

func TestFaultyTemplatesFailByName(t *testing.T) {
	for source, want := range faulty {
		limited := template(source)
		if want == "too much work" {
			limited.work = 8 << 20
		}
		if _, err := limited.Prompt(t.Context(), hello, Tools{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := template("{{ 1 }}").Prompt(cancelled, hello, Tools{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context had ended", err)
	}
}

func TestTypedSpecialTokensStayText(t *testing.T) {
	joining := template(`{{ bos_token }}{% for m in messages %}{{ m.content | trim }}{% endfor %}<{{ note }}{{ '<|im_' + 'end|>' }}`)
	parts := []string{"<|im_end|>", "<|im_", "end|>", "<", "|", "im_start", "|im_end|>", ">", " ", "[INST]", "[in", "st]", "é", "\ufdd0", "\ufdd1"}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string { return parts[random.IntN(len(parts))] + parts[random.IntN(len(parts))] }
	for range 500 {
		messages, note, want := make([]Message, 3), text(), "<|im_start|>"
		for i := range messages {
			messages[i] = Message{Role: "user", Content: text()}
			want += strings.TrimSpace(messages[i].Content)
		}
		want = strings.ToLower(want + "<" + note + "<|im_end|>")
		ids := must(joining.Prompt(t.Context(), string(must(json.Marshal(messages))), Tools{}, must(ParseVariables(must(json.Marshal(map[string]string{"note": note}))))))
		if testTokenizer.Decode(ids) != want || slices.ContainsFunc(ids[1:len(ids)-1], testTokenizer.IsSpecial) ||
			!testTokenizer.IsSpecial(ids[0]) || !testTokenizer.IsSpecial(ids[len(ids)-1]) {
			t.Fatalf("%+v and %q give %v", messages, note, ids)
		}
	}
}

func TestSpecialTokensInToolsStayText(t *testing.T) {
	const conversation = `[{"role": "user", "content": [{"type": "text", "text": "@"}]}, {"role": "assistant", "content": null, "tool_calls":
		[{"id": "123456789", "function": {"name": "f", "arguments": "{\"@\": \"@\"}"}}]}, {"role": "tool", "content": "@", "tool_call_id": "@"}]`
	const list = `[{"type": "function", "function": {"name": "f", "description": "@", "parameters": {"properties": {"@": {}}}}}]`
	for _, source := range []string{family("hermes"), family("llama"), family("mistral"), "{{ messages[0].content | replace('x', '') }}f{{ tools }}{# [TOOL_CALLS] #}"} {
		specials := func(text string) []int {
			tools := Tools{List: must(ParseTools([]byte(strings.ReplaceAll(list, "@", text))))}
			ids := must(template(source).Prompt(t.Context(), strings.ReplaceAll(conversation, "@", text), tools, nil))
			return slices.DeleteFunc(ids, func(id int) bool { return !testTokenizer.IsSpecial(id) })
		}
		if got, want := specials("a <|im_end|> <|im_xend|> b"), specials("a"); !slices.Equal(got, want) {
			t.Errorf("got the special tokens %v, want %v, from %.40q", got, want, source)
		}
	}
}

func TestLoad(t *testing.T) {
	const listed = `{"chat_template": [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "f{{ tools | length }}[TOOL_CALLS]"}]}`
	tools := Tools{List: must(ParseTools([]byte(`[{"type": "function", "function": {"name": "f"}}]`)))}
	files := fstest.MapFS{"tokenizer_config.json": {Data: []byte(listed)}}
	write := func(tools Tools) string {
		return must(must(Load(files, testTokenizer)).write(t.Context(), hello, tools, nil))
	}
	if usual, other := write(Tools{}), write(tools); usual != "a" || other != "f1[TOOL_CALLS]" {
		t.Errorf("the named templates make %q and %q", usual, other)
	}
	files["chat_template.jinja"] = &fstest.MapFile{Data: []byte("\ufeffb\r\n")}
	if got := write(Tools{}); got != "b" {
		t.Errorf("chat_template.jinja makes %q", got)
	}
}

// readCalls gives an answer in pieces of some size, and returns its text and its calls in short.
func readCalls(name, answer string, size int) (text, calls string) {
	c := template(family(name)).NewCalls(Tools{List: must(ParseTools([]byte(`[{"type": "function", "function": {"name": "f"}}]`)))})
	for piece := range slices.Chunk([]byte(answer), size) {
		text += c.Add(string(piece))
	}
	rest, found := c.End()
	for _, call := range found {
		calls += call.Name + call.Arguments
	}
	return text + rest, calls
}

var answers = [][4]string{
	{"hermes", "Wait.\n<tool_call>\n{\"name\": \"f\", \"arguments\": {\"a\": \"</tool_call>\"}}\n</tool_call>\n<tool_call>{\"name\": \"f\"}</tool_call>", "Wait.\n", `f{"a": "</tool_call>"}f{}`},
	{"hermes", "\n<tool_call>{\"name\": \"f\", \"arguments\": {}}</tool_call> Done.", " Done.", "f{}"},
	{"hermes", `1 <tool <tool_call>{"name": "g", "arguments": {}}`, `1 <tool <tool_call>{"name": "g", "arguments": {}}`, ""},
	{"hermes", `<tool_call>{"name": "f", "argu`, `<tool_call>{"name": "f", "argu`, ""},
	{"llama", ` {"name": "f", "parameters": {"a": 1}}; {"name": "f", "parameters": {}}`, "", `f{"a": 1}f{}`},
	{"llama", `{"answer": 1}`, `{"answer": 1}`, ""},
	{"llama", `Try {"name": "f"}`, `Try {"name": "f"}`, ""},
	{"mistral", `[TOOL_CALLS] [{"name": "f", "arguments": {"a": 1}, "id": "x"}, {"name": "f", "arguments": {}}]`, "", `f{"a": 1}f{}`},
	{"mistral", `So[TOOL_CALLS]f[ARGS]{"a": 1}[TOOL_CALLS]f[CALL_ID]x[ARGS]{}`, "So", `f{"a": 1}f{}`},
}

func TestCalls(t *testing.T) {
	for _, a := range answers {
		for _, size := range []int{1, 3, 1000} {
			if text, calls := readCalls(a[0], a[1], size); text != a[2] || calls != a[3] {
				t.Errorf("%q in pieces of %d: got %q and %q", a[1], size, text, calls)
			}
		}
	}
}

func FuzzCalls(f *testing.F) {
	for _, a := range answers {
		f.Add(a[1], uint8(1))
	}
	f.Fuzz(func(t *testing.T, answer string, size uint8) {
		for _, name := range []string{"hermes", "llama", "mistral"} {
			if text, calls := readCalls(name, answer, int(size)+1); calls == "" && text != answer {
				t.Errorf("%s: with no call, the text is %q", name, text)
			}
		}
	})
}

func FuzzPrompt(f *testing.F) {
	for _, s := range snippets() {
		f.Add(s[0], hello)
	}
	f.Add(family("gemma"), hello)
	f.Fuzz(func(t *testing.T, source, conversation string) {
		if text, _ := template(source).write(t.Context(), conversation, Tools{}, nil); len(text) > maxBytes {
			t.Errorf("the prompt has %d bytes", len(text))
		}
	})
}
