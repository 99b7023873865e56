package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// echoing returns a decoder whose template shows a conversation in its error, once a message says "show".
func echoing() *checkpointtest.Checkpoint {
	c := checkpointtest.Llama()
	c.Files["chat_template.jinja"] = `{{ messages | map(attribute='content') | join }}` +
		`{{ raise_exception(messages | map(attribute='content') | join('|')) if messages[-1].content == 'show' }}`
	return c
}

// says makes every answer of the tiny decoder so many of one byte.
func says(token, count string) []string {
	return []string{"--set", `logit_bias={"` + token + `": 100}`, "--set", "max_tokens=" + count}
}

func piped(t *testing.T, input string, args ...string) result {
	write(t, "stdin", input)
	old := os.Stdin
	os.Stdin = must(os.Open("stdin"))
	defer func() {
		os.Stdin.Close()
		os.Stdin = old
	}()
	return tenon(t, args...)
}

func TestChatTakesALineForEachMessage(t *testing.T) {
	t.Chdir(t.TempDir())
	chat := append([]string{"chat", echoing().Dir(t), "--system", "S"}, says("97", "2")...)
	r := piped(t, "\ufeffone\r\n\r\ntwo\nshow", chat...).fails(exitFailure, "(2 tokens, ", "a second; it ended for length", `"S|one|aa|two|aa|show"`)
	if r.stdout != "aa\naa\n" {
		t.Errorf("stdout has %q", r.stdout)
	}
	piped(t, "\n", chat...).fails(exitFailure, "no message")
	piped(t, strings.Repeat("a", 600), chat...).fails(exitFailure, "601 tokens", "512")
}

func TestChatPointsAModelWithNoTemplateToRun(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := checkpointtest.T5().Dir(t)
	piped(t, "hello", "chat", dir).fails(exitFailure, "no chat template", "tenon run "+dir+" -i prompt=")
}

// watched is a screen that calls a function with all that it has shown.
type watched struct {
	shown strings.Builder
	watch func(string)
}

func (w *watched) Write(data []byte) (int, error) {
	w.shown.Write(data)
	w.watch(w.shown.String())
	return len(data), nil
}

func TestChatOnATerminal(t *testing.T) {
	h := must(host.Open(t.Context(), host.Config{}))
	defer h.Close()
	settings := host.Settings{"logit_bias": `{"27": 100}`, "max_tokens": 3}
	c := &conversation{model: must(task.NewGenerator(t.Context(), h, echoing().Dir(t), host.Defaults(settings))), escapes: true}
	keys, typing := io.Pipe()
	defer typing.Close()
	press := func(text string) { must(io.WriteString(typing, text)) }
	stopped := false
	screen := &watched{watch: func(shown string) {
		if !stopped && strings.HasSuffix(shown, `\x1b`) {
			stopped = true
			press("\x03")
			press("\x1b[A\r" + pasteStart + strings.Repeat("a", 600) + pasteEnd + "\rsee " + pasteStart + "b\r\nc" + pasteEnd + "\rshow\r")
		}
	}}
	go press("junk\x03/clear\roe\x1b[Dn\r")
	err := c.talk(t.Context(), newKeyboard(t.Context(), keys, screen))
	if want := `"one|\x1b|one|\x1b\x1b\x1b|see b\nc|\x1b\x1b\x1b|show"`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want the conversation %s", err, want)
	}
	for _, want := range []string{"\\x1b\r\n(1 tokens, ", "; stopped)", "too long", "; /clear starts anew)"} {
		if !strings.Contains(screen.shown.String(), want) {
			t.Errorf("the screen lacks %q: %q", want, screen.shown.String())
		}
	}
}

func TestRunGenerates(t *testing.T) {
	t.Chdir(t.TempDir())
	model := echoing().Dir(t)
	run := func(args ...string) result {
		return tenon(t, append(append([]string{"run", model}, says("97", "2")...), args...)...)
	}
	if r := run("-i", "prompt=Once upon").fails(exitSuccess, "ended for length"); r.stdout != "aa\n" {
		t.Errorf("stdout has %q", r.stdout)
	}
	write(t, "prompts.txt", "one\ntwo\n")
	run("-i", "prompts.txt").prints("> one\naa\n> two\naa\n").fails(exitSuccess, "answer 2: it ended for length")
	run("-i", "prompt_ids=[1, 2]").prints(`"aa"`)
	run().fails(exitFailure, "-i prompt=TEXT or -i messages=")

	const asked = `[{"role": "user", "content": "show"}]`
	write(t, "one.json", "[\r\n"+asked[1:])
	write(t, "many.jsonl", `{"messages": [{"role": "user", "content": "a"}]}`+"\n\n"+asked+"\n")
	run("-i", "messages="+asked).fails(exitFailure, `says "show"`)
	run("-i", "messages=one.json").fails(exitFailure, "one.json: ", `says "show"`)
	run("-i", "messages=many.jsonl").fails(exitFailure, "many.jsonl: line 3: ")

	run("-i", "prompt=prompts.txt", "-o", "out.csv").prints()
	tenon(t, append([]string{"run", model, "-i", "prompt=a", "-o", "out.txt"}, says("10", "2")...)...).prints()
	for path, want := range map[string]string{"out.csv": "text,finish_reason,tool_calls\naa,length,\naa,length,\n", "out.txt": "\n\n\n"} {
		if got := strings.ReplaceAll(string(must(os.ReadFile(path))), `"`, ""); got != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}

	tenon(t, "plan", model).prints("job prepare", "job model")
	var timed struct{ Generation tokenTimings }
	err := json.Unmarshal([]byte(tenon(t, "bench", model, "-i", "prompt=abc", "--runs", "1", "--json").prints().stdout), &timed)
	if got := timed.Generation; err != nil || got.PromptTokens != 3 || got.Tokens != answerTokens || got.Rate <= 0 || got.FirstToken <= 0 {
		t.Errorf("bench reports %+v, %v", got, err)
	}
}
