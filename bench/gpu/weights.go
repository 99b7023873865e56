package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// drawWeights makes the external data of a model that hollow.py emptied. Each tensor has the mean
// and deviation of the real one, and the same values on every machine.
func drawWeights(model string) error {
	if _, err := os.Stat(model + ".weights"); err == nil {
		return nil
	}
	text, err := os.ReadFile(model + ".json")
	if err != nil {
		return err
	}
	var tensors []struct {
		Count           int
		Mean, Deviation float64
	}
	if err := json.Unmarshal(text, &tensors); err != nil {
		return fmt.Errorf("%s.json: %w", model, err)
	}
	total := 0
	for _, t := range tensors {
		total += t.Count
	}
	random, weights := rand.New(rand.NewPCG(3, 4)), make([]float32, 0, total)
	for _, t := range tensors {
		for range t.Count {
			weights = append(weights, float32(t.Mean+t.Deviation*random.NormFloat64()))
		}
	}
	return os.WriteFile(model+".weights", abi.Bytes(weights), 0o600)
}

// The sizes of SmolLM2-135M.
const vocabulary, width, inner, layers, heads, keyHeads = 49152, 576, 1536, 30, 9, 3

// drawDecoder writes a checkpoint of SmolLM2's architecture, in bfloat16. Its weights keep every sum near 1 in size.
func drawDecoder(folder string) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	const keys = width / heads * keyHeads
	shapes := map[string][]int{"model.embed_tokens": {vocabulary, width}, "model.norm": {width}}
	for i := range layers {
		for name, shape := range map[string][]int{
			"input_layernorm": {width}, "post_attention_layernorm": {width},
			"self_attn.q_proj": {width, width}, "self_attn.k_proj": {keys, width}, "self_attn.v_proj": {keys, width}, "self_attn.o_proj": {width, width},
			"mlp.gate_proj": {inner, width}, "mlp.up_proj": {inner, width}, "mlp.down_proj": {width, inner},
		} {
			shapes[fmt.Sprintf("model.layers.%d.%s", i, name)] = shape
		}
	}
	random, weights := rand.New(rand.NewPCG(3, 4)), tensor.Map{}
	defer weights.Release()
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		shape, mean, deviation := shapes[name], 1.0, 0.0
		if len(shape) == 2 {
			mean, deviation = 0, 1/math.Sqrt(float64(shape[1]))
		}
		t, err := tensor.Fill(tensor.BFloat16, shape, func(data []byte) error {
			halves := abi.Elements[uint16](data)
			for i := range halves {
				halves[i] = uint16(math.Float32bits(float32(mean+deviation*random.NormFloat64())) >> 16)
			}
			return nil
		})
		if err != nil {
			return err
		}
		weights[name+".weight"] = t
	}
	var file bytes.Buffer
	config, err := json.Marshal(map[string]any{
		"model_type": "llama", "architectures": []string{"LlamaForCausalLM"}, "vocab_size": vocabulary, "tie_word_embeddings": true,
		"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers, "num_attention_heads": heads, "num_key_value_heads": keyHeads,
		"max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "rope_theta": 100000,
	})
	if err := errors.Join(err, wire.WriteSafetensors(&file, weights)); err != nil {
		return err
	}
	return os.CopyFS(folder, fstest.MapFS{
		"config.json": {Data: config}, "model.safetensors": {Data: file.Bytes()},
		"tokenizer.json": {Data: []byte(`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}}`)}, // Prompts are ids.
	})
}
