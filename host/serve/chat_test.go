package serve_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

const chatPath = "/v1/chat/completions"

func parse[T any](raw json.RawMessage) (parsed T) {
	must(0, json.Unmarshal(raw, &parsed))
	return parsed
}

func TestChat(t *testing.T) {
	f := start(t, checkpoints(t), "generate")
	settings := host.Settings{"seed": 3, "temperature": 1, "max_tokens": 12, "ignore_eos": true}
	g := must(task.NewGenerator(t.Context(), f.host, "generate"))
	want := must(task.Join(g.Chat(t.Context(), []task.Message{{Role: "system", Content: "s"}, {Role: "user", Content: "a\nb"}}, host.WithSettings(settings))))
	const request = `{"model":"generate","seed":3,"temperature":1,"max_completion_tokens":12,"ignore_eos":true,"logprobs":true,"top_logprobs":2,"stream":%v,
		"messages":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}]}`
	whole := decode[completions](f.send(chatPath, fmt.Sprintf(request, false)))
	if m := parse[task.Message](whole.Choices[0].Message); m.Content != want.Text || m.Role != "assistant" || whole.Usage != (usage{want.PromptTokens, 12, want.PromptTokens + 12}) {
		t.Errorf("got %+v and %+v, want %+v", m, whole.Usage, want)
	}
	type logProb struct {
		Bytes   []int
		Logprob float32
		Top     []logProb `json:"top_logprobs"`
	}
	tokens := parse[struct{ Content []logProb }](whole.Choices[0].Logprobs).Content
	for _, token := range tokens {
		if len(tokens) != 12 || len(token.Bytes) == 0 || len(token.Top) != 2 || token.Logprob > token.Top[0].Logprob || token.Top[0].Logprob >= 0 {
			t.Errorf("got %+v of %d", token, len(tokens))
		}
	}
	var streamed, roles, reasons string
	for _, chunk := range f.send(chatPath, fmt.Sprintf(request, true)).chunks() {
		delta := parse[task.Message](chunk.Choices[0].Delta)
		streamed, roles, reasons = streamed+delta.Content, roles+delta.Role, reasons+chunk.Choices[0].Reason
	}
	if streamed != want.Text || roles != "assistant" || reasons != "length" {
		t.Errorf("streamed %q from %q until %q, want %q", streamed, roles, reasons, want.Text)
	}

	const hello = `{"messages":[{"role":"user","content":"a"}],%s}`
	for _, format := range []string{`{"type":"json_schema","json_schema":{"name":"n","strict":true,"schema":{"const":[1]}}}`, `{"type":"json_object","value":{"const":[1]}}`} {
		f.send(chatPath, fmt.Sprintf(hello, `"response_format":`+format)).is(200, `"content":"[1]"`, `"finish_reason":"stop"`)
	}
	for param, value := range map[string]string{"reasoning_effort": `"low"`, "top_logprobs": "1", "modalities": `["audio"]`, "functions": "[{}]"} {
		f.send(chatPath, fmt.Sprintf(hello, fmt.Sprintf("%q:%s", param, value))).failsAs(400, param, "")
	}
	f.send(chatPath, `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"`+f.url+`"}}]}]}`).failsAs(400, "messages[0].content[0].type", "only text")
	f.send(chatPath, fmt.Sprintf(hello, `"response_format":{"type":"json_object"},"schema":{"const":1}`)).failsAs(400, "schema", "response_format")
	f.send(chatPath, `{"messages":[{"role":"user","text":"a"}]}`).failsAs(400, "messages[0].content", "missing")
	f.send(chatPath, `{"stream":true,"messages":[{"role":"user","content":"`+strings.Repeat("a", checkpointtest.Context)+`"}]}`).failsAs(400, "", "too long")
}

func TestReasoningReachesTheTemplate(t *testing.T) {
	c := checkpointtest.Llama()
	c.Files["chat_template.jinja"] = `{% for m in messages %}{{ m.reasoning_content }}{{ m.content }}{% endfor %}`
	f := start(t, host.Config{}, c.Dir(t))
	const request = `{"max_tokens":1,"messages":[{"role":"assistant","content":"a",%q:"bcd"},{"role":"user","content":"e"}]}`
	f.send(chatPath, fmt.Sprintf(request, "reasoning_content")).is(200, `"prompt_tokens":5,`)
	f.send(chatPath, fmt.Sprintf(request, "audio")).failsAs(400, "messages[0].audio", "")
}

func TestToolCallsGoBothWays(t *testing.T) {
	c := checkpointtest.Llama()
	c.Files["chat_template.jinja"] = `{{ tools | map(attribute='function.name') | join if tools }}{# <tool_call> "arguments": #}` +
		`{% for m in messages %}{{ m.content }}{% for call in m.tool_calls %}{{ call.function.name }}{% endfor %}{% endfor %}`
	f := start(t, host.Config{}, c.Dir(t))
	const request = `{"messages":[{"role":"user","content":"a"}%s],"tool_choice":"required","parallel_tool_calls":false,"stream":%v,
		"tools":[{"type":"function","function":{"name":"add","parameters":{"type":"object","properties":{"a":{"const":1}},"required":["a"],"additionalProperties":false}}}]}`
	first := decode[completions](f.send(chatPath, fmt.Sprintf(request, "", false)))
	calls := parse[task.Message](first.Choices[0].Message).ToolCalls
	if len(calls) != 1 || calls[0].Name != "add" || parse[struct{ A int }]([]byte(calls[0].Arguments)).A != 1 || first.Choices[0].Reason != "tool_calls" {
		t.Fatalf("got %s", first.Choices[0].Message)
	}
	history := fmt.Sprintf(`,%s,{"role":"tool","tool_call_id":%q,"content":"2"}`, first.Choices[0].Message, calls[0].ID)
	if second := decode[completions](f.send(chatPath, fmt.Sprintf(request, history, false))); second.Usage.Prompt != first.Usage.Prompt+len("add2") {
		t.Errorf("the prompt went from %d to %d tokens", first.Usage.Prompt, second.Usage.Prompt)
	}
	f.send(chatPath, fmt.Sprintf(request, "", true)).is(200, `"index":0,"type":"function"`, `"finish_reason":"tool_calls"`)
}

// upload sends a recording, with fields as names and values in turn.
func (f *fixture) upload(file []byte, fields ...string) reply {
	return f.uploadTo("/v1/audio/transcriptions", file, fields...)
}

func (f *fixture) uploadTo(path string, file []byte, fields ...string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		must(0, form.WriteField(fields[i], fields[i+1]))
	}
	must(must(form.CreateFormFile("file", "a.wav")).Write(file))
	must(0, form.Close())
	return f.send(path, body.String(), "Content-Type", form.FormDataContentType())
}

func TestTranscriptions(t *testing.T) {
	dir, audio := checkpointtest.Whisper().Dir(t), checkpointtest.Recording(1.5)
	f := start(t, host.Config{Serve: host.ServeConfig{MaxRequest: 1 << 20}}, dir)
	transcriber := must(task.NewTranscriber(t.Context(), f.host, dir))
	hear := func(timestamps bool) (text string, segments []task.Segment) {
		for segment, err := range transcriber.Transcribe(t.Context(), audio, host.WithSettings(host.Settings{"timestamps": timestamps})) {
			text, segments = text+must(segment, err).Text, append(segments, segment)
		}
		return strings.TrimSpace(text), segments
	}
	want, _ := hear(false)
	quoted := fmt.Sprintf(`"text":%q`, want)
	f.upload(audio, "model", "tiny", "temperature", "0", "priority", "1").is(200, quoted, `"seconds":1.5`)
	f.upload(audio, "stream", "true").is(200, "transcript.text.delta", quoted+`,"type":"transcript.text.done"`)
	f.send("/", string(audio)).is(200, quoted)
	if got := f.upload(audio, "response_format", "text").is(200).body; got != want+"\n" || want == "" {
		t.Errorf("got %q, want %q", got, want)
	}
	timed, segments := hear(true)
	f.upload(audio, "response_format", "verbose_json", "timestamp_granularities[]", "segment").is(200, timed, `"duration":1.5`, fmt.Sprintf(`"end":%v`, min(1.5, segments[0].End.Seconds())))
	for format, form := range map[string]string{"srt": `^(\d+\nT,\d{3} --> T,\d{3}\n.+\n\n)+$`, "vtt": `^WEBVTT\n\n(\d+\nT\.\d{3} --> T\.\d{3}\n.+\n\n)+$`} {
		got := f.upload(audio, "response_format", format).is(200, strings.TrimSpace(segments[0].Text)).body
		if !regexp.MustCompile(form).MatchString(regexp.MustCompile(`00:00:0\d`).ReplaceAllString(got, "T")) {
			t.Errorf("got the %s %q", format, got)
		}
	}
	f.upload(audio, "timestamp_granularities[]", "word").failsAs(400, "timestamp_granularities", "segment")
	f.upload(audio, "language", "klingon").failsAs(400, "language", "language")
	f.upload(audio, "response_format", "srt", "timestamps", "false").failsAs(400, "timestamps", "true")
	f.uploadTo("/v1/audio/translations", audio, "task", "transcribe").failsAs(400, "task", "translate")
	f.upload(audio, "max_tokens", "1", "stream", "true").is(200, `"finish_reason":"length"`)
	if got := f.upload(audio, "max_tokens", "1", "response_format", "text").is(200).header.Get("Tenon-Finish-Reason"); got != "length" {
		t.Errorf("a cut transcript ended for the reason %q", got)
	}
	short := decode[struct{ Segments []struct{ End float64 } }](f.upload(checkpointtest.Recording(0.05), "response_format", "verbose_json")).Segments
	if len(short) == 0 || short[len(short)-1].End != 0.05 {
		t.Errorf("a recording of 0.05 s has the segments %v", short)
	}
	f.upload(audio, "prompt", strings.Repeat("a", 17<<10)).failsAs(400, "prompt", "at most")
	f.upload([]byte("no sound")).failsAs(400, "", "WAV")
	f.upload(make([]byte, 2<<20)).failsAs(413, "", "larger")
	f.send("/v1/audio/transcriptions", "{}").failsAs(400, "", "multipart")
}
