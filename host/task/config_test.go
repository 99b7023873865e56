package task_test

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

func llamaWith(config object) *checkpoint {
	c := checkpointtest.Llama()
	maps.Copy(c.Config, config)
	return c
}

func TestADecoderWithNoModulesEmbedsByItsLastToken(t *testing.T) {
	h, pooled := openHost(t, host.Config{}), checkpointtest.Llama()
	pooled.Files["modules.json"] = []object{{"type": "sentence_transformers.models.Transformer"}, {"path": "1", "type": "sentence_transformers.models.Pooling"}}
	pooled.Files["1/config.json"] = object{"pooling_mode": "lasttoken"}
	wantClose(t, embed(t, embedder(t, h, checkpointtest.Llama()), "a cat", nil), embed(t, embedder(t, h, pooled), "a cat", nil))

	_, err := task.NewEmbedder(t.Context(), h, ".", host.FromFS(llamaWith(object{"is_causal": false}).FS()))
	wantLine(t, err, "is_causal = false")
}

func TestGGUFSaysHowToPool(t *testing.T) {
	h := openHost(t, host.Config{})
	for class, keys := range map[string]object{"LlamaForCausalLM": nil, "LlamaModel": {"llama.pooling_type": uint32(1)}} {
		e := must(task.NewEmbedder(t.Context(), h, "m.gguf", host.FromFS(fstest.MapFS{"m.gguf": ggufWith(keys)})))
		wantClose(t, embed(t, e, "a cat", nil), embed(t, embedder(t, h, llamaWith(object{"architectures": []string{class}})), "a cat", nil))
	}
}

func TestMistralSlidesInTheLayersThatItLists(t *testing.T) {
	h := openHost(t, host.Config{})
	vector := func(config object) []float32 {
		return embed(t, embedder(t, h, llamaWith(config)), "a longer text", nil)
	}
	wantApart(t, vector(object{"model_type": "mistral", "sliding_window": 2}), vector(nil))
	wantClose(t, vector(object{"model_type": "mistral", "sliding_window": 2, "layer_types": slices.Repeat([]string{"full_attention"}, 2)}), vector(nil))
}

func TestAHugeCountOfLabelsIsRefused(t *testing.T) {
	c := checkpointtest.BERT("BertForSequenceClassification")
	c.Config["num_labels"] = 1 << 24
	_, err := task.NewClassifier(t.Context(), openHost(t, host.Config{}), ".", host.FromFS(c.FS()))
	wantLine(t, err, "expected num_labels to be a number from 1 to")
}
