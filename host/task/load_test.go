package task_test

import (
	"maps"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

func TestEveryFormOfACheckpointGivesOneVector(t *testing.T) {
	h := openHost(t, host.Config{})
	want := embed(t, embedder(t, h, checkpointtest.Embedder()), "a cat", nil)
	for name, change := range map[string]func(*checkpoint){
		"float16":  func(c *checkpoint) { c.Files["model.safetensors"] = c.Weights.File(abi.Float16) },
		"bfloat16": func(c *checkpoint) { c.Files["model.safetensors"] = c.Weights.File(abi.BFloat16) },
		"shards": func(c *checkpoint) {
			shards, index := map[string]checkpointtest.Weights{"a.safetensors": {}, "b.safetensors": {}}, object{}
			for name, shape := range c.Weights {
				shard := []string{"a.safetensors", "b.safetensors"}[len(name)%2]
				shards[shard][name], index[name], c.Files[shard] = shape, shard, shards[shard]
			}
			c.Weights, c.Files["model.safetensors.index.json"] = nil, object{"weight_map": index}
		},
		"saved by Notepad": func(c *checkpoint) {
			c.Files["config.json"] = "\ufeff" + string(c.FS()["config.json"].Data) + "\r\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := checkpointtest.Embedder()
			change(c)
			wantClose(t, embed(t, embedder(t, h, c), "a cat", nil), want)
		})
	}

	nested := fstest.MapFS{}
	for name, file := range checkpointtest.Embedder().FS() {
		nested["models/tiny/"+name] = file
	}
	wantClose(t, embed(t, must(task.NewEmbedder(t.Context(), h, "models/tiny", host.FromFS(nested))), "a cat", nil), want)
	wantClose(t, embed(t, must(task.NewEmbedder(t.Context(), h, checkpointtest.Embedder().Dir(t))), "a cat", nil), want)
}

func TestABadCheckpointGetsOneLineThatNamesTheCause(t *testing.T) {
	const query = "bert.encoder.layer.1.attention.self.query.weight"
	set := func(config object) func(*checkpoint) { return func(c *checkpoint) { maps.Copy(c.Config, config) } }
	h := openHost(t, host.Config{})
	for message, change := range map[string]func(*checkpoint){
		"model.safetensors: the file is truncated": func(c *checkpoint) {
			whole := c.Weights.File(abi.Float32)
			c.Files["model.safetensors"] = whole[:len(whole)-100]
		},
		"Git LFS": func(c *checkpoint) {
			c.Files["model.safetensors"] = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
		},
		"Pickled weights": func(c *checkpoint) { c.Weights, c.Files["pytorch_model.bin"] = nil, "PK" },
		query + `" has the shape [16 8], and config.json calls for [16 16]`: func(c *checkpoint) { c.Weights[query] = []int{width, 8} },
		query + `", which config.json calls for, is missing`:                func(c *checkpoint) { delete(c.Weights, query) },
		`lora_A" is left over`:                     func(c *checkpoint) { c.Weights[query+".lora_A"] = []int{2} },
		"tokenizer.json":                           func(c *checkpoint) { delete(c.Files, "vocab.txt") },
		`model_type "mamba"`:                       set(object{"model_type": "mamba"}),
		`hidden_act = "wobble"`:                    set(object{"hidden_act": "wobble"}),
		`position_embedding_type = "relative_key"`: set(object{"position_embedding_type": "relative_key"}),
		"is_causal = true":                         set(object{"is_causal": true}),
		"expected hidden_size to be":               set(object{"hidden_size": "wide"}),
		"Python code, which is never run":          set(object{"auto_map": object{"AutoModel": "own.Model"}}),
		"sentence_transformers.models.LSTM":        func(c *checkpoint) { c.Stack("LSTM") },
		"it has no 1_Pooling/config.json":          func(c *checkpoint) { delete(c.Files, "1_Pooling/config.json") },
		"leads outside the checkpoint": func(c *checkpoint) {
			c.Files["modules.json"] = []object{{"path": "..", "type": "sentence_transformers.models.Transformer"}}
		},
	} {
		c := checkpointtest.Embedder()
		change(c)
		_, err := task.NewEmbedder(t.Context(), h, ".", host.FromFS(c.FS()))
		wantLine(t, err, message)
	}
	if held := h.Stats().WeightBytes; held != 0 {
		t.Errorf("the failed loads hold %d bytes", held)
	}
}

func TestATaskNeedsTheHeadThatItReads(t *testing.T) {
	c := checkpointtest.BERT("BertForTokenClassification", "O", "B-PER")
	_, err := task.NewClassifier(t.Context(), openHost(t, host.Config{}), c.Dir(t))
	wantLine(t, err, "classify needs", "whose task is entities")
}

// FuzzCheckpoint loads a checkpoint with one of its files replaced.
func FuzzCheckpoint(f *testing.F) {
	names := []string{"config.json", "modules.json", "1_Pooling/config.json", "config_sentence_transformers.json", "model.safetensors"}
	files := checkpointtest.Embedder().FS()
	for i, name := range names {
		f.Add(uint8(i), files[name].Data)
		f.Add(uint8(i), files[name].Data[:len(files[name].Data)/2])
	}
	h := openHost(f, host.Config{})
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		changed := maps.Clone(files)
		changed[names[int(which)%len(names)]] = &fstest.MapFile{Data: content}
		e, err := task.NewEmbedder(t.Context(), h, ".", host.FromFS(changed))
		if err != nil {
			wantLine(t, err, " ")
			return
		}
		defer e.Close()
		if vectors, err := e.Embed(t.Context(), []string{"a"}); err == nil && len(vectors) != 1 {
			t.Errorf("got %d vectors", len(vectors))
		}
	})
}

func TestAnEncoderIsRoundedByItsLoad(t *testing.T) {
	taken := func(precision string) int {
		h := openHost(t, host.Config{})
		if err := h.StartDevice(t.Context(), "cpu"); err != nil {
			t.Fatal(err)
		}
		idle := h.Stats().LimitedBytes
		must(h.Load(t.Context(), checkpointtest.Embedder().Widened().Dir(t), host.AtPrecision(precision)))
		return h.Stats().LimitedBytes - idle
	}
	if stored, rounded := taken(""), taken("int8"); rounded > stored/2 {
		t.Errorf("before any run, the weights take %d bytes as stored and %d at 8 bits", stored, rounded)
	}
}
