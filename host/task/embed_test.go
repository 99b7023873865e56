package task_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// words returns seeded texts of up to the model's limit.
func words(count int) []string {
	random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, count)
	for i := range texts {
		for range random.IntN(checkpointtest.MaxTokens - 1) {
			texts[i] += string("abcdefg  "[random.IntN(9)])
		}
	}
	return texts
}

func TestAVectorDoesNotDependOnItsBatch(t *testing.T) {
	e, texts := embedder(t, openHost(t, host.Config{}), checkpointtest.Embedder()), words(1100)
	together := must(e.Embed(t.Context(), texts))
	for i := 0; i < len(texts); i += 7 {
		wantClose(t, together[i], embed(t, e, texts[i], nil))
	}
	wantApart(t, together[0], together[1])
}

func TestConcurrentCallersGetTheirOwnVectors(t *testing.T) {
	e, texts := embedder(t, openHost(t, host.Config{}), checkpointtest.Embedder()), words(400)
	want := must(e.Embed(t.Context(), texts))
	var callers sync.WaitGroup
	for caller := range 16 {
		callers.Go(func() {
			for first := caller; first+caller < len(texts); first += 16 {
				ctx, cancel := context.WithCancel(t.Context())
				if first%5 == 0 { // One that leaves harms no other.
					go cancel()
				}
				got, err := e.Embed(ctx, texts[first:first+caller+1])
				if err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
					t.Error(err)
				}
				for i := range got {
					wantClose(t, got[i], want[first+i])
				}
				cancel()
			}
		})
	}
	callers.Wait()
}

func TestAnEmptyTextHasAVectorAndAnEmptyListNone(t *testing.T) {
	e := embedder(t, openHost(t, host.Config{}), checkpointtest.Embedder())
	if length := norm(embed(t, e, "", nil)); !(math.Abs(length-1) < 1e-5) {
		t.Errorf("the vector has the length %v", length)
	}
	if vectors := must(e.Embed(t.Context(), nil)); len(vectors) != 0 {
		t.Errorf("got %v", vectors)
	}
}

func norm(vector []float32) (length float64) {
	for _, x := range vector {
		length = math.Hypot(length, float64(x))
	}
	return length
}

func TestADenseModuleRunsAfterPooling(t *testing.T) {
	h, c := openHost(t, host.Config{}), checkpointtest.Embedder()
	c.Stack("Pooling")
	pooled := embed(t, embedder(t, h, c), "a cat", nil)

	dense := checkpointtest.Weights{"linear.weight": {3, width}, "linear.bias": {3}}
	c.Stack("Pooling", "Dense")
	c.Files["2_Dense/config.json"] = object{"in_features": width, "out_features": 3, "activation_function": "torch.nn.modules.activation.Tanh"}
	c.Files["2_Dense/model.safetensors"] = dense
	want := dense.Values("linear.bias")
	for i, w := range dense.Values("linear.weight") {
		want[i/width] += w * pooled[i%width]
	}
	for i, x := range want {
		want[i] = float32(math.Tanh(float64(x)))
	}
	wantClose(t, embed(t, embedder(t, h, c), "a cat", nil), want)
}

func TestALongTextIsRefusedOrCutBeforeItsClosingToken(t *testing.T) {
	h := openHost(t, host.Config{})
	for name, test := range map[string]struct {
		stated, limit int
		message       string
	}{
		"the table of positions":     {1000, checkpointtest.MaxTokens, "it has 62 tokens, and the model reads 32"},
		"sentence-transformers' own": {10, 10, "it has 62 tokens, and the model reads 10"},
	} {
		t.Run(name, func(t *testing.T) {
			c := checkpointtest.Embedder()
			c.Files["sentence_bert_config.json"] = object{"max_seq_length": test.stated}
			e, long := embedder(t, h, c), strings.Repeat("abcde", 12)
			_, err := e.Embed(t.Context(), append(make([]string, 600), long))
			wantLine(t, err, "row 600", test.message, "truncate")
			if failed, ok := errors.AsType[*host.RowError](err); !ok || failed.Row != 600 || !errors.Is(err, host.ErrTooLong) || !errors.Is(err, host.ErrBadInput) {
				t.Errorf("%v does not match what callers look for", err)
			}
			cut := embed(t, e, long, host.Settings{"truncate": true})
			wantClose(t, cut, embed(t, e, long[:test.limit-2], nil))
			wantApart(t, cut, embed(t, e, long[:test.limit-3], nil))
		})
	}
}

func TestSettingsChangeOneCall(t *testing.T) {
	e := embedder(t, openHost(t, host.Config{}), checkpointtest.Embedder())
	prompted, whole := embed(t, e, "a cat", host.Settings{"prompt_name": "query"}), embed(t, e, "a cat", nil)
	wantClose(t, prompted, embed(t, e, "q: a cat", nil))
	wantApart(t, prompted, whole)

	want := slices.Clone(whole[:4])
	for i := range want {
		want[i] /= float32(norm(whole[:4]))
	}
	wantClose(t, embed(t, e, "a cat", host.Settings{"dimensions": 4}), want)

	for _, bad := range []struct {
		name    string
		value   any
		message string
	}{{"dimensions", width + 1, "from 1 to 16"}, {"prompt_name", "passage", `["query"]`}, {"truncate", "perhaps", "true or false"}, {"seed", 1, `no setting "seed"`}} {
		_, err := e.Embed(t.Context(), []string{"a"}, host.WithSettings(host.Settings{bad.name: bad.value}))
		wantLine(t, err, bad.name, bad.message)
	}
}

func TestAnOpReplacesAStage(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("it builds an op with go")
	}
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	h := openHost(t, host.Config{
		Ops:    map[string]host.OpConfig{"lengths": {Source: "testdata/lengths"}},
		Models: map[string]host.ModelConfig{"m": {Path: checkpointtest.Embedder().Dir(t), Stages: map[string]host.JobConfig{"pool": {Op: "lengths"}}}},
	})
	vectors := must(must(task.NewEmbedder(t.Context(), h, "m")).Embed(t.Context(), []string{"cat", ""}))
	wantClose(t, slices.Concat(vectors...), slices.Concat(slices.Repeat([]float32{5}, width), slices.Repeat([]float32{2}, width)))
}
