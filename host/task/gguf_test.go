package task_test

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/internal/format/gguf/gguftest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/half"
)

// ggufWith returns the tiny Llama with other keys and tensors. A nil one is removed.
func ggufWith(changes object) *fstest.MapFile {
	f := checkpointtest.LlamaGGUF()
	for name, v := range changes {
		delete(f.Metadata, name)
		delete(f.Tensors, name)
		if tensor, ok := v.(gguftest.Tensor); ok {
			f.Tensors[name] = tensor
		} else if v != nil {
			f.Metadata[name] = v
		}
	}
	return &fstest.MapFile{Data: f.Bytes()}
}

func splitGGUF() fstest.MapFS {
	first := checkpointtest.LlamaGGUF()
	second := gguftest.File{Metadata: object{"split.no": uint16(1), "split.count": uint16(2)}, Tensors: maps.Clone(first.Tensors)}
	first.Metadata["split.no"], first.Metadata["split.count"] = uint16(0), uint16(2)
	maps.DeleteFunc(first.Tensors, func(name string, _ gguftest.Tensor) bool { return strings.HasPrefix(name, "blk.1") })
	maps.DeleteFunc(second.Tensors, func(name string, _ gguftest.Tensor) bool { return !strings.HasPrefix(name, "blk.1") })
	return fstest.MapFS{"in/m-00001-of-00002.gguf": {Data: first.Bytes()}, "in/m-00002-of-00002.gguf": {Data: second.Bytes()}}
}

func TestGGUFAnswersAsItsCheckpointDoes(t *testing.T) {
	h, local := openHost(t, host.Config{}), filepath.Join(t.TempDir(), "Tiny.GGUF")
	for name, data := range map[string][]byte{local: ggufWith(nil).Data, filepath.Dir(local) + "/generation_config.json": []byte("another model's")} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	original := generator(t, h, checkpointtest.Llama())
	want, wantTokens := answer(t, original, prompt(2), sampled(1, 20))
	reply := func(g *task.Generator) string {
		return must(task.Join(g.Chat(t.Context(), greeting, host.WithSettings(sampled(1, 20))))).Text
	}
	for target, option := range map[string]host.LoadOption{local: nil, "in/m-00001-of-00002.gguf": host.FromFS(splitGGUF())} {
		g := must(task.NewGenerator(t.Context(), h, target, option, host.AtPrecision("float32")))
		if got, tokens := answer(t, g, prompt(2), sampled(1, 20)); got.Text != want.Text || !slices.Equal(tokens, wantTokens) {
			t.Errorf("%s: got %v, want %v", target, tokens, wantTokens)
		}
		if got, want := reply(g), reply(original); got != want {
			t.Errorf("%s: got the reply %q, want %q", target, got, want)
		}
	}
	if name := must(h.Load(t.Context(), local)).Task().Name; name != "generate" {
		t.Errorf("the task is %s", name)
	}
}

func TestNeighboursOfOneTypeShareAProduct(t *testing.T) {
	h, wide, narrow := openHost(t, host.Config{}), object{}, object{}
	for _, name := range []string{"blk.0.attn_k.weight", "blk.0.attn_v.weight", "blk.1.ffn_up.weight"} {
		stored := checkpointtest.LlamaGGUF().Tensors[name]
		values := abi.Elements[float32](stored.Data)
		halves := make([]uint16, len(values))
		for i, x := range values {
			halves[i] = half.ToFloat16(x)
			values[i] = half.FromFloat16(halves[i])
		}
		wide[name], narrow[name] = stored, gguftest.Tensor{Type: gguftest.F16, Shape: stored.Shape, Data: abi.Bytes(halves)}
	}
	run := func(narrowed ...string) (tokens []int, products int) {
		changes := maps.Clone(wide)
		for _, name := range narrowed {
			changes[name] = narrow[name]
		}
		m := must(h.Load(t.Context(), "m.gguf", host.FromFS(fstest.MapFS{"m.gguf": ggufWith(changes)})))
		for _, job := range must(m.Plan(t.Context(), tensor.Map{"prompt": must(tensor.From([]string{"x"}, 1))})).Jobs {
			for _, step := range job.Steps {
				products += strings.Count(step.Op, "MatMul")
			}
		}
		_, tokens = answer(t, task.Wrap[task.Generator](m), prompt(2), sampled(1, 20))
		return tokens, products
	}
	want, fewest := run()
	if fewest != 2*4+1 {
		t.Errorf("two layers and the logits take %d products", fewest)
	}
	for narrowed, more := range map[string]int{
		"blk.0.attn_v.weight": 1, "blk.0.attn_k.weight": 2, "blk.0.attn_k.weight blk.0.attn_v.weight": 1, "blk.1.ffn_up.weight": 1,
	} {
		if got, products := run(strings.Fields(narrowed)...); !slices.Equal(got, want) || products != fewest+more {
			t.Errorf("with %s in float16: got %v from %d products, want %v from %d", narrowed, got, products, want, fewest+more)
		}
	}
}

func TestGGUFSaysHowToSampleAndWhereToEnd(t *testing.T) {
	h := openHost(t, host.Config{})
	load := func(changes object) *task.Generator {
		return must(task.NewGenerator(t.Context(), h, "m.gguf", host.FromFS(fstest.MapFS{"m.gguf": ggufWith(changes)})))
	}
	// The key names another token, so only its spelling makes <|end|> end a turn.
	g := load(object{"tokenizer.ggml.eos_token_id": uint32('a'), "tokenizer.ggml.eot_token_id": uint32('b')})
	for token, want := range map[int]string{'a': task.Stop, 'b': task.Stop, checkpointtest.End: task.Stop, 'c': task.Length} {
		if got, _ := answer(t, g, "x", host.Settings{"max_tokens": 2, "logit_bias": map[int]float64{token: 100}}); got.Reason != want {
			t.Errorf("the token %d ends for %q, want %q", token, got.Reason, want)
		}
	}
	settings := host.Settings{"seed": 1, "max_tokens": 20, "ignore_eos": true, "logprobs": 0}
	_, got := answer(t, load(object{"general.sampling.temp": float32(3), "general.sampling.top_k": int32(7)}), "x", settings)
	settings["temperature"], settings["top_k"] = 3, 7
	if _, want := answer(t, g, "x", settings); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestGGUFRefusals(t *testing.T) {
	h := openHost(t, host.Config{})
	refuses := func(files fstest.MapFS, target string, parts ...string) {
		t.Helper()
		_, err := h.Load(t.Context(), target, host.FromFS(files))
		wantLine(t, err, parts...)
	}
	vector := gguftest.Tensor{Shape: []int{width}, Data: make([]byte, 4*width)}
	for _, c := range []struct {
		name  string
		value any
		want  string
	}{
		{"general.architecture", "mamba", `"mamba"`},
		{"general.type", "adapter", "merged"},
		{"general.sampling.mirostat", int32(2), "lacks"},
		{"llama.expert_count", uint32(8), "experts"},
		{"llama.attention.clamp_kqv", float32(8), "does not apply"},
		{"llama.attention.head_count", []uint32{2, 1}, "got [2,1]"},
		{"llama.attention.head_count", uint32(0), "from 1"},
		{"llama.rope.freq_base", float32(math.NaN()), "finite"},
		{"llama.block_count", nil, "has no"},
		{"tokenizer.ggml.pre", "tekken", "not supported"},
		{"blk.1.ffn_up.weight", nil, "missing"},
		{"blk.1.ffn_up.weight", vector, "shape"},
		{"blk.2.attn_norm.weight", vector, "left over"},
		{"output.weight", gguftest.Tensor{Type: gguftest.IQ2, Shape: []int{256}}, "IQ2_XXS"},
	} {
		refuses(fstest.MapFS{"m.gguf": ggufWith(object{c.name: c.value})}, "m.gguf", c.name, c.want)
	}
	refuses(fstest.MapFS{"m.gguf": {Data: ggufWith(nil).Data[:20000]}}, "m.gguf", "m.gguf", "truncated")
	refuses(fstest.MapFS{"m.bin": ggufWith(nil)}, "m.bin", "end in .gguf")
	refuses(fstest.MapFS{}, "m.gguf", "m.gguf", "not exist")
	parts := splitGGUF()
	refuses(parts, "in/m-00002-of-00002.gguf", "part 2 of 2", "name the first")
	delete(parts, "in/m-00002-of-00002.gguf")
	refuses(parts, "in/m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "missing")
}
