package serve_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// textJSON is a request whose one input is text, with parameters in JSON.
func textJSON(input, text, parameters string) string {
	return fmt.Sprintf(`{"parameters":{%s},"inputs":[{"name":%q,"datatype":"BYTES","shape":[1],"data":[%q]}]}`, parameters, input, text)
}

func firstOutput[T any](r reply) []T {
	var parsed struct{ Outputs []struct{ Data []T } }
	if json.Unmarshal([]byte(r.is(200).body), &parsed) != nil || len(parsed.Outputs) == 0 {
		return nil
	}
	return parsed.Outputs[0].Data
}

func wantClose(t testing.TB, got, want []float32) {
	t.Helper()
	if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// onHub serves a checkpoint as the hub would, and returns its URL.
func onHub(t *testing.T, repo string, c *checkpointtest.Checkpoint) string {
	files := c.FS()
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, rest, _ := strings.Cut(r.URL.Path, "/resolve/")
		_, name, _ := strings.Cut(rest, "/")
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		if files[name] == nil {
			w.Header().Set("X-Error-Code", "EntryNotFound")
		} else {
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(files[name].Data)))
		}
		http.ServeFileFS(w, r, files, name)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "0")
	return "hf://" + repo
}

func copyTo(dir string, files fs.FS) { must(0, os.CopyFS(dir, files)) }

func TestCheckpointsTakeSettingsAsParameters(t *testing.T) {
	url, llama := onHub(t, "org/mini-v1.5", checkpointtest.Embedder()), checkpointtest.Llama().Dir(t)
	f := start(t, host.Config{}, url+"@main", llama)
	e := must(task.NewEmbedder(t.Context(), f.host, url))
	want := must(e.Embed(t.Context(), []string{"a cat"}, host.WithSettings(host.Settings{"dimensions": 4, "prompt_name": "query"})))
	wantClose(t, firstOutput[float32](f.post("mini-v1.5", textJSON("text", "a cat", `"dimensions":4,"prompt_name":"query","priority":1`))), want[0])
	const shaped = `{"inputs":[{"name":"text","datatype":"BYTES","shape":%s,"data":%s}]}`
	both := slices.Concat(must(e.Embed(t.Context(), []string{"a", "b"}))...)
	wantClose(t, firstOutput[float32](f.post("mini-v1.5", fmt.Sprintf(shaped, "[2,1]", `[["a"],["b"]]`))), both)
	f.post("mini-v1.5", fmt.Sprintf(shaped, "[1,2]", `["a","b"]`)).is(400, "got the shape [1 2]")
	long := strings.Repeat("a ", checkpointtest.MaxTokens)
	f.post("mini-v1.5", textJSON("text", long, "")).is(400, "too long")
	f.post("mini-v1.5", textJSON("text", long, `"truncate":true`)).is(200)
	f.post("mini-v1.5", textJSON("text", "a", `"truncat":true`)).is(400, `no setting "truncat"`)

	g := must(task.NewGenerator(t.Context(), f.host, llama))
	settings := host.Settings{"temperature": 0.5, "seed": -3, "max_tokens": 9, "stop": []string{"zzz"}}
	answer := must(task.Join(g.Generate(t.Context(), "hi", host.WithSettings(settings))))
	got := firstOutput[string](f.post("tiny", textJSON("prompt", "hi", `"temperature":0.5,"seed":-3,"max_tokens":9,"stop":["zzz"]`)))
	if !slices.Equal(got, []string{answer.Text}) {
		t.Errorf("got %q, want %q", got, answer.Text)
	}
	if picture := f.get("/memory.svg?model=tiny").body; strings.Contains(picture, "No picture") {
		t.Error(picture)
	}
}

func TestCheckpointsHaveVersionsInAFolder(t *testing.T) {
	dir := t.TempDir()
	copyTo(filepath.Join(dir, "flat"), checkpointtest.ViT("a", "b").FS())
	copyTo(filepath.Join(dir, "m", "1"), checkpointtest.Embedder().FS())
	write(t, filepath.Join(dir, "m", "2", "config.json"), "{") // half copied
	// An export to ONNX keeps taking tensors.
	write(t, filepath.Join(dir, "export", "config.json"), "{}")
	write(t, filepath.Join(dir, "export", "model.onnx"), scalingFile(2))
	f := start(t, host.Config{}, dir)
	f.get("/v2/models/flat").is(200, `"image"`)
	f.post("m", textJSON("text", "a", "")).is(200, `"model_version":"1"`)
	f.post("export", vectorJSON("FP32", 1, "[2]")).is(200, "[4]")
}

func TestGGUFFilesAreServed(t *testing.T) {
	dir, model := t.TempDir(), string(checkpointtest.LlamaGGUF().Bytes())
	for _, name := range []string{
		"flat.GGUF", "split-00001-of-00002.gguf", "one/any.gguf", "versioned/1/a.gguf", "versioned/2/b.gguf", "several/q4.gguf", "several/q8.gguf",
	} {
		write(t, filepath.Join(dir, name), model)
	}
	for _, name := range []string{"split-00002-of-00002.gguf", "._flat.gguf", "one/mmproj-f16.gguf", "one/config.json", "several/config.json"} {
		write(t, filepath.Join(dir, name), "{}")
	}
	for target, want := range map[string][]string{
		".": {"flat", "one", "q4", "q8", "split", "versioned"}, "one": {"any"}, "several": {"q4", "q8"}, "versioned": {"versioned"}, "flat.GGUF": {"flat"},
	} {
		f := start(t, host.Config{}, filepath.Join(dir, target))
		var got []string
		for _, m := range decode[struct{ Data []struct{ ID string } }](f.get("/v1/models")).Data {
			got = append(got, m.ID)
			f.send("/v1/completions", fmt.Sprintf(`{"model":%q,"prompt":"a","max_tokens":2,"ignore_eos":true}`, m.ID)).is(200, `"completion_tokens":2`)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", target, got, want)
		}
	}
}

func TestAVersionOfSeveralGGUFFilesIsRefused(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"m/1/q4.gguf", "m/1/q8.gguf"} {
		write(t, filepath.Join(dir, name), "GGUF")
	}
	f := start(t, checkpoints(t), "embed")
	if err := f.Load(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "version 1 of m: a version is one model") {
		t.Errorf("got %v", err)
	}
}

// Each generation would take its turn for good, if a checkpoint had only the slots of other models.
func TestManyGenerationsRunAtOnce(t *testing.T) {
	const clients = 24
	f := start(t, host.Config{Serve: host.ServeConfig{Batch: host.BatchConfig{MaxSize: 2}}}, "m="+checkpointtest.Llama().Dir(t))
	f.get("/v2/models/m/config").is(200, `"max_batch_size":0`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() {
			for ctx.Err() == nil {
				f.post("m", textJSON("prompt", fmt.Sprint(i), `"max_tokens":200,"ignore_eos":true`)).is(200)
			}
		})
	}
	eventually(t, "all run", func() bool { return f.metric(`tenon_running_requests{model="m"}`) == clients })
	cancel()
	all.Wait()
}
