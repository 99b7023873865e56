package serve_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// checkpoints is a config with a tiny model for each task, under the task's name.
func checkpoints(t testing.TB) host.Config {
	config := host.Config{Models: map[string]host.ModelConfig{}}
	for name, c := range map[string]*checkpointtest.Checkpoint{
		"embed": checkpointtest.Embedder(), "rerank": checkpointtest.Reranker(), "generate": checkpointtest.Llama(),
		"classify": checkpointtest.BERT("BertForSequenceClassification", "no", "yes", "maybe"),
		"entities": checkpointtest.BERT("BertForTokenClassification", "B-PER", "B-LOC"),
		"picture":  checkpointtest.ViT("cat", "dog"),
	} {
		config.Models[name] = host.ModelConfig{Path: c.Dir(t)}
	}
	return config
}

func (f *fixture) send(path, body string, headers ...string) reply {
	return f.do("POST", path, body, headers...)
}

// decode expects success, and returns the reply's JSON.
func decode[T any](r reply) (parsed T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.is(200).body), &parsed); err != nil {
		r.t.Fatal(err)
	}
	return parsed
}

// failsAs expects an error in OpenAI's form.
func (r reply) failsAs(status int, param, part string) {
	r.t.Helper()
	var parsed struct {
		Error struct{ Message, Type, Param string }
	}
	err := json.Unmarshal([]byte(r.body), &parsed)
	if e := parsed.Error; err != nil || r.status != status || e.Type == "" || e.Param != param || !strings.Contains(e.Message, part) {
		r.t.Errorf("got %d %.500s\nwant %d about %q with %q", r.status, r.body, status, param, part)
	}
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

type embeddings[T any] struct {
	Data  []struct{ Embedding T }
	Usage usage
}

func TestEmbeddings(t *testing.T) {
	f := start(t, checkpoints(t), "embed", "rerank")
	e := must(task.NewEmbedder(t.Context(), f.host, "embed"))
	texts := []string{"a cat", "", "é 木"}
	want, tokens := must(e.Embed(t.Context(), texts, host.WithSettings(host.Settings{"dimensions": 5}))), 0
	const request = `{"model":"embed","input":["a cat","","é 木"],"dimensions":5.0,"user":"u","priority":1,"encoding_format":%q}`
	floats := decode[embeddings[[]float32]](f.send("/v1/embeddings", fmt.Sprintf(request, "float")))
	packed := decode[embeddings[string]](f.send("/v1/embeddings", fmt.Sprintf(request, "base64")))
	for i, text := range texts {
		wantClose(t, floats.Data[i].Embedding, want[i])
		wantClose(t, abi.Elements[float32](must(base64.StdEncoding.DecodeString(packed.Data[i].Embedding))), want[i])
		tokens += len(e.Task().Tokenizer.Encode(text))
	}
	if floats.Usage != (usage{tokens, 0, tokens}) || f.metric(`tenon_tokens_total{kind="input",model="embed"}`) != float64(2*tokens) {
		t.Errorf("got %+v, want %d tokens", floats.Usage, tokens)
	}
	many := decode[embeddings[[]float32]](f.send("/v1/embeddings", `{"input":[`+strings.Repeat(`"",`, 599)+`""]}`))
	if len(many.Data) != 600 || many.Usage.Prompt != 1200 {
		t.Errorf("got %d vectors of %d tokens", len(many.Data), many.Usage.Prompt)
	}
}

func TestOpenAIsRefusalsNameTheirCause(t *testing.T) {
	config := checkpoints(t)
	config.Models["m"] = doubling()
	f := start(t, config, "embed", "generate", "m")
	for _, c := range []struct{ body, param, part string }{
		{`{"input":[[1,2]]}`, "input", "check_embedding_ctx_length=False"},
		{`{"input":[ 1,2]}`, "input", "check_embedding_ctx_length=False"},
		{`{"input":["a",null]}`, "input", "null at 1"},
		{`{"input":["a",NaN]}`, "", "invalid JSON at byte 14"},
		{`{"input":"\ud800"}`, "", "invalid JSON"},
		{`{"input":"a","input":"b"}`, "", "duplicate"},
		{`{"input":"a"}{}`, "", "one JSON object"},
		{`{"input":[]}`, "input", "1 to 2048"},
		{`{"input":[` + strings.Repeat("0,", 1<<18) + `0]}`, "", "more than 262144 items"},
		{`{"input":` + strings.Repeat("[", 200), "", "nested"},
		{`{}`, "input", "missing"},
		{`{"input":"a","Dimensions":2}`, "Dimensions", "no such"},
		{`{"input":"a","dimensions":17}`, "dimensions", "from 1 to 16"},
		{`{"input":"a","encoding_format":"int8"}`, "encoding_format", "base64"},
		{`{"input":"a","normalize":false}`, "normalize", "last module"},
		{`{"input":"` + strings.Repeat("a ", 40) + `"}`, "", "too long"},
		{`{"input":"a","model":"generate"}`, "", "has the task generate"},
		{`{"input":"a","model":"m"}`, "", "takes tensors"},
	} {
		f.send("/v1/embeddings", c.body).failsAs(400, c.param, c.part)
	}
	f.send("/v1/embeddings", `{"input":"a","model":"text-embedding-3-small"}`).failsAs(404, "model", `it has ["embed"]`)
	f.send("/v1/embeddings", `{"truncate":true,"input":"`+strings.Repeat("a", 5<<20)+`"}`).failsAs(413, "", "a text has")
	f.post("embed", textJSON("text", strings.Repeat("a", 5<<20), `"truncate":true`)).is(413, "a text has")
	f.send("/v1/responses", `{}`).failsAs(404, "", "no route")
	f.get("/v1/embeddings").failsAs(405, "", "POST")
	for field, value := range map[string]string{"echo": "true", "suffix": `"x"`, "best_of": "2", "n": "0", "logprobs": "21"} {
		f.send("/v1/completions", fmt.Sprintf(`{"prompt":"a",%q:%s}`, field, value)).failsAs(400, field, "")
	}
	f.send("/v1/completions", `{"prompt":[1,null]}`).failsAs(400, "prompt", "null")
	f.send("/v1/completions", `{"prompt":[999],"stream":true}`).failsAs(400, "", "token ids from 0")
}

// Each of these requests is small beside the memory that it asks for.
func TestARequestCannotMultiplyItself(t *testing.T) {
	config := checkpoints(t)
	config.Models["zero"] = host.ModelConfig{Path: checkpointtest.BERT("BertForSequenceClassification", "entailment", "other").Dir(t), Task: "zero-shot"}
	config.Serve = host.ServeConfig{MaxRequest: 10 << 20, RequestMemory: 10 << 20}
	f := start(t, config, "embed", "zero", "generate")
	long, many := strings.Repeat("a ", 4<<10), "["+strings.Repeat(`"a",`, 999)+`"a"]`
	f.send("/embed", `{"truncate":true,"prompt":"`+long+`","inputs":"a"}`).is(200)
	f.send("/embed", `{"truncate":true,"prompt":"`+long+`","inputs":`+many+`}`).is(413, "the setting prompt")
	f.post("embed", textJSON("text", "a", `"truncate":true,"prompt":"`+strings.Repeat("a", 5<<20)+`"`)).is(413, "the setting prompt")
	f.send("/", `{"inputs":"a","hypothesis_template":"{}`+long+`","candidate_labels":`+many+`}`).is(413, "the setting hypothesis_template")
	f.send("/", `{"inputs":"a","candidate_labels":`+strings.ReplaceAll(many, "a", long)+`}`).is(413, "a text has")
	const wordy = `{"prompt":"a","n":80,"logprobs":20,"ignore_eos":true,"stream":%v}`
	f.send("/v1/completions", fmt.Sprintf(wordy, false)).failsAs(413, "", "set stream")
	f.send("/v1/completions", fmt.Sprintf(wordy, true)).is(200, "[DONE]")
}

func TestTheGuardCoversEveryRoute(t *testing.T) {
	config := checkpoints(t)
	config.Serve = host.ServeConfig{TokenFile: write(t, t.TempDir()+"/token", "k"), MaxRequest: 1 << 10, AllowedHosts: []string{"a.example"}}
	f := start(t, config, "embed")
	for _, path := range []string{
		"/v1/embeddings", "/v1/completions", "/v1/chat/completions", "/v1/audio/transcriptions", "/v1/rerank",
		"/embed", "/rerank", "/predict", "/tokenize", "/",
	} {
		key := []string{"Authorization", "Bearer k"}
		got := []int{
			f.send(path, "{}").status, f.send(path, strings.Repeat(" ", 2<<10), key...).status,
			f.send(path, "{}", append(key, "Host", "b.example")...).status, f.send(path, "{}", append(key, "Origin", "http://b.example")...).status,
		}
		if !slices.Equal(got, []int{401, 413, 403, 403}) {
			t.Errorf("%s gave %v", path, got)
		}
	}
	f.get("/v1/models").failsAs(401, "", "token")
	f.get("/info").is(401)
	f.get("/try?model=embed").is(401)
	f.get("/health").is(200)
}

func TestModelsHaveTheirRepositorysNameToo(t *testing.T) {
	f := start(t, host.Config{}, onHub(t, "org/mini", checkpointtest.Embedder()), "other="+checkpointtest.Embedder().Dir(t))
	f.get("/v1/models").is(200, `"id":"mini"`, `"id":"org/mini"`, `"id":"other"`)
	f.get("/v1/models/org/mini").is(200, `"id":"org/mini"`)
	f.get("/v1/models/org%2Fmini").is(200, `"id":"org/mini"`)
	f.send("/v1/embeddings", `{"model":"org/mini","input":"a"}`).is(200)
	f.send("/embed", `{"inputs":"a"}`).is(400, `name one of ["mini" "other"]`)
	f.send("/embed?model=other", `{"inputs":"a"}`).is(200)
	f.send("/embed?model=org/mini&api-version=1", `{"model":"mini","inputs":"a"}`).is(200)
	f.send("/v1/embeddings?model=other", `{"model":"mini","input":"a"}`).failsAs(400, "model", "names both")
	f.send("/embed?model=mini&dimensions=2", `{"inputs":"a"}`).is(400, "dimensions: it goes in the body")
	f.send("/embed?model=other", `{"inputs":"a","dimensions":17}`).is(400, `"error":"other: `)
	f.post("other", textJSON("text", "a", `"dimensions":17`)).is(400, `"error":"other: `)
	f.get("/try?model=org/mini").is(200, `data-model="mini"`)
	f.get("/info?model=mini").is(200, `"model_id":"org/mini"`, `"max_input_length":32`)
}

type completions struct {
	Choices []struct {
		Index    int
		Text     string
		Reason   string `json:"finish_reason"`
		Logprobs json.RawMessage
		Message  json.RawMessage
		Delta    json.RawMessage
	}
	Usage usage
}

// chunks returns the events of a stream, which must end as OpenAI's do.
func (r reply) chunks() (chunks []completions) {
	r.t.Helper()
	events, ended := strings.CutSuffix(r.is(200).body, "\n\ndata: [DONE]\n\n")
	if !ended || r.header.Get("Content-Type") != "text/event-stream" {
		r.t.Fatalf("got %v %s", r.header, r.body)
	}
	for event := range strings.SplitSeq(events, "\n\n") {
		r.body = strings.TrimPrefix(event, "data: ")
		chunks = append(chunks, decode[completions](r))
	}
	return chunks
}

func TestCompletions(t *testing.T) {
	f := start(t, checkpoints(t), "generate")
	g := must(task.NewGenerator(t.Context(), f.host, "generate"))
	var want []string
	for _, prompt := range []string{"ab", "cde"} {
		for seed := range 2 {
			settings := host.Settings{"seed": 7 + seed, "temperature": 1, "max_tokens": 16, "ignore_eos": true}
			want = append(want, must(task.Join(g.Generate(t.Context(), prompt, host.WithSettings(settings)))).Text)
		}
	}
	const request = `{"prompt":%s,"n":2,"seed":7,"temperature":1,"ignore_eos":true,"echo":false,"stop":null%s}`
	for _, prompts := range []string{`["ab","cde"]`, `[[97,98],[99,100,101]]`} {
		whole := decode[completions](f.send("/v1/completions", fmt.Sprintf(request, prompts, "")))
		chunks := f.send("/v1/completions", fmt.Sprintf(request, prompts, `,"stream":true,"stream_options":{"include_usage":true}`)).chunks()
		streamed := make([]string, len(want))
		for _, chunk := range chunks[:len(chunks)-1] {
			streamed[chunk.Choices[0].Index] += chunk.Choices[0].Text
		}
		for i, choice := range whole.Choices {
			if choice.Text != want[i] || streamed[i] != want[i] || choice.Reason != "length" {
				t.Errorf("choice %d is %q for the reason %q, streamed %q, want %q", i, choice.Text, choice.Reason, streamed[i], want[i])
			}
		}
		if used := (usage{5, 64, 69}); whole.Usage != used || chunks[len(chunks)-1].Usage != used {
			t.Errorf("got %+v and %+v, want %+v", whole.Usage, chunks[len(chunks)-1].Usage, used)
		}
	}
	if f.metric(`tenon_first_token_seconds_count{model="generate"}`) != 4 || f.metric(`tenon_tokens_total{kind="output",model="generate"}`) != 4*64 {
		t.Error(f.direct("/metrics").body)
	}
	if fill := f.metric(`tenon_batch_fill_total{model="generate"}`) / f.metric(`tenon_batches_total{model="generate"}`); !(fill >= 1./32 && fill <= 4./32) {
		t.Errorf("steps of 1 to 4 sequences were %v full", fill)
	}
}

func TestCompletionsKeepTheOperatorsMaxTokens(t *testing.T) {
	f := start(t, host.Config{Models: map[string]host.ModelConfig{"m": {Path: checkpointtest.Llama().Dir(t), Set: host.Settings{"max_tokens": 20}}}})
	f.send("/v1/completions", `{"prompt":"a","ignore_eos":true}`).is(200, `"completion_tokens":20,`)
	f.send("/v1/completions", `{"prompt":"a","ignore_eos":true,"max_tokens":3}`).is(200, `"completion_tokens":3,`)
}

func TestOffsetsCountTextThatIsHeldBack(t *testing.T) {
	f := start(t, checkpoints(t), "generate")
	f.send("/v1/completions", `{"prompt":"a","logit_bias":{"98":100},"temperature":0,"max_tokens":4,"logprobs":0,"stop":"bbbbbc"}`).
		is(200, `"text":"bbbb"`, `"text_offset":[0,1,2,3]`)
}

func TestThePageContinuesTextWithoutAChatTemplate(t *testing.T) {
	base := checkpointtest.Llama()
	base.Files["tokenizer_config.json"] = checkpointtest.Object{"eos_token": "<|end|>"}
	f := start(t, host.Config{}, "base="+base.Dir(t), "chat="+checkpointtest.Llama().Dir(t))
	f.get("/try?model=base").is(200, `type="checkbox" checked>`)
	f.get("/try?model=chat").is(200, `type="checkbox">`)
}

func TestRerankScoresFromZeroToOne(t *testing.T) {
	c := checkpointtest.Reranker()
	c.Config["sbert_ce_default_activation_function"] = "torch.nn.modules.linear.Identity"
	dir := c.Dir(t)
	f := start(t, host.Config{}, dir)
	logits := must(must(task.NewReranker(t.Context(), f.host, dir)).Rerank(t.Context(), "q", []string{"a", "b c", "d"}))
	type ranked struct {
		Index     int
		Score     float32
		Relevance float32 `json:"relevance_score"`
		Document  struct{ Text, Title string }
	}
	raw := decode[[]ranked](f.send("/rerank", `{"query":"q","texts":["a","b c","d"],"raw_scores":true}`))
	scaled := decode[[]ranked](f.send("/rerank", `{"query":"q","texts":["a","b c","d"],"truncation_direction":"Right"}`))
	cohere := decode[struct{ Results []ranked }](f.send("/v1/rerank",
		`{"query":"q","documents":["a",{"text":"b c","title":"t"},"d"],"top_n":2,"return_documents":true}`)).Results
	if len(raw) != 3 || len(cohere) != 2 || raw[0].Score < raw[1].Score || raw[1].Score < raw[2].Score {
		t.Fatalf("got %v and %v", raw, cohere)
	}
	for i, best := range cohere {
		logit := logits[best.Index]
		sigmoid := float32(1 / (1 + math.Exp(-float64(logit))))
		wantClose(t, []float32{raw[i].Score, scaled[i].Score, best.Relevance}, []float32{logit, sigmoid, sigmoid})
		if best.Document.Text != []string{"a", "b c", "d"}[best.Index] {
			t.Errorf("got %+v", best)
		}
	}
	f.send("/v2/rerank", `{"query":"q","documents":["a"],"max_tokens_per_doc":2}`).is(400, `"message":"max_tokens_per_doc: expected at least`)
	f.send("/v2/rerank", `{"query":"q","documents":["a"],"max_tokens_per_doc":4096}`).is(200)
	refused := f.send("/v1/rerank", `{"documents":["a"]}`)
	refused.failsAs(400, "query", "missing")
	if got := parse[struct{ Message string }]([]byte(refused.body)).Message; got != "query: it is missing" {
		t.Errorf("got the message %q", got)
	}
}
