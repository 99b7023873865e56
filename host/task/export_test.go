package task_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const vocabulary = checkpointtest.Turn + 1

// summer returns a decoder whose next token is the sum of each token times its position, and of
// their count, modulo 251. size is that of its cache's heads, as the file declares it.
func summer(size int, extra ...string) string {
	g := graph.New()
	perToken := func(name string) graph.Value {
		return g.Input(name, tensor.Int64, graph.Any, graph.Any).Cast(tensor.Float32).Reshape(1, 1, -1, 1)
	}
	past := g.Input("past_key_values.0.key", tensor.Float32, graph.Any, 1, graph.Any, size)
	present := g.Op("Concat", graph.Attributes{"axis": 2}, past, perToken("input_ids").Mul(perToken("position_ids")))
	sum := present.Sum(2).Add(perToken("attention_mask").Sum(2)).Cast(tensor.Int64).Reshape(1, 1)
	for _, name := range extra {
		g.Input(name, tensor.Bool, 1)
	}
	scores := must(tensor.From([]float32{0, 1}, 2))
	defer scores.Release()
	g.Output("present.0.key", present)
	g.Output("logits", sum.Apply("Mod", g.Ints(251)).Apply("OneHot", g.Ints(vocabulary), g.Constant(scores)))
	return string(onnxtest.Encode(must((*onnx.Draft)(g).File()).Model))
}

func summed(prompt string, count int) (tokens []int) {
	for _, b := range []byte(prompt) {
		tokens = append(tokens, int(b))
	}
	for range count {
		sum := len(tokens)
		for position, token := range tokens {
			sum += position * token
		}
		tokens = append(tokens, sum%251)
	}
	return tokens[len(prompt):]
}

func exportWith(files object) *checkpoint {
	c := checkpointtest.Llama()
	c.Weights = nil
	for name, content := range files {
		c.Files[name] = content
	}
	return c
}

func TestDecodersInONNX(t *testing.T) {
	h := openHost(t, host.Config{})
	genai := exportWith(object{"own.onnx": summer(graph.Any), "genai_config.json": object{
		"model":  object{"vocab_size": vocabulary, "context_length": 512, "decoder": object{"filename": "own.onnx", "head_size": 1}},
		"search": object{"max_length": 512, "num_beams": 1},
	}}).FS()
	delete(genai, "config.json")
	long := exportWith(object{"model.onnx": summer(1)})
	long.Config["original_max_position_embeddings"] = 30 // An answer that passes it is computed again.
	for name, c := range map[string]struct {
		target string
		files  host.LoadOption
	}{
		"with past": {".", host.FromFS(exportWith(object{"onnx/model.onnx": summer(1)}).FS())},
		"merged":    {".", host.FromFS(exportWith(object{"decoder_model_merged.onnx": summer(1, "use_cache_branch")}).FS())},
		"long":      {".", host.FromFS(long.FS())},
		"genai":     {".", host.FromFS(genai)},
		"named":     {exportWith(object{"onnx/model_q4.onnx": summer(1)}).Dir(t) + "/onnx/model_q4.onnx", nil},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := task.NewGenerator(t.Context(), h, c.target, c.files)
			if err != nil {
				t.Fatal(err)
			}
			var group sync.WaitGroup
			for i := range 6 { // In company, prompts go in slices.
				group.Go(func() {
					prompt := strings.Repeat("tenon ", 1+i*i*2)
					_, got := answer(t, g, prompt, host.Settings{"max_tokens": 20, "logprobs": 0})
					if want := summed(prompt, 20); !slices.Equal(got, want) {
						t.Errorf("prompt %d: got %v, want %v", i, got, want)
					}
				})
			}
			group.Wait()
		})
	}
}

func TestADecoderInONNXIsRefusedForWhatItTakes(t *testing.T) {
	h := openHost(t, host.Config{})
	for file, want := range map[string]string{summer(graph.Any): "size of the heads", summer(1, "images"): `takes "images"`} {
		_, err := h.Load(t.Context(), ".", host.FromFS(exportWith(object{"model.onnx": file}).FS()))
		wantLine(t, err, want)
	}
}
