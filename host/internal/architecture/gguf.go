package architecture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file builds the families from GGUF files, by restating their metadata as config.json would.

// ggufFamily is how a GGUF file stores a family. In all of them a matrix has a row for each
// output, and a norm's weight is its whole scale.
type ggufFamily struct {
	modelType string
	// names turns transformers' name of a weight into the file's.
	names *strings.Replacer
	// interleaved is set if the rows of queries and keys are ordered so that neighbours turn together.
	interleaved bool
	configure   func(*ggufKeys)
}

var ggufFamilies = map[string]*ggufFamily{
	"llama":  {"mistral", llamaNames(), true, (*ggufKeys).slidingLlama}, // With no window, Mistral is Llama.
	"phi3":   {"phi3", llamaNames(), false, (*ggufKeys).slidingLlama},
	"qwen2":  {"qwen2", llamaNames(), false, (*ggufKeys).llama},
	"qwen3":  {"qwen3", llamaNames(), false, (*ggufKeys).llama},
	"gemma3": {"gemma3_text", llamaNames("post_attention_layernorm", "post_attention_norm"), false, (*ggufKeys).gemma3},
	"gpt2": {"gpt2", strings.NewReplacer(
		"wte", "token_embd", "wpe", "position_embd", "h.", "blk.", "ln_f", "output_norm", "lm_head", "output",
		"ln_1", "attn_norm", "attn.c_attn", "attn_qkv", "attn.c_proj", "attn_output",
		"ln_2", "ffn_norm", "mlp.c_fc", "ffn_up", "mlp.c_proj", "ffn_down",
	), false, (*ggufKeys).gpt2},
}

// llamaNames takes the pairs in which a family departs from Llama.
func llamaNames(own ...string) *strings.Replacer {
	return strings.NewReplacer(append(own,
		"embed_tokens", "token_embd", "layers", "blk", "norm", "output_norm", "lm_head", "output",
		"input_layernorm", "attn_norm", "self_attn.qkv_proj", "attn_qkv", "self_attn.o_proj", "attn_output",
		"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v",
		"self_attn.q_norm", "attn_q_norm", "self_attn.k_norm", "attn_k_norm",
		"post_attention_layernorm", "ffn_norm", "pre_feedforward_layernorm", "ffn_norm", "post_feedforward_layernorm", "post_ffw_norm",
		"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.gate_up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
	)...)
}

// OpenGGUF is [Open] for a GGUF file of folder.
func OpenGGUF(folder checkpoint.Folder, file *checkpoint.GGUF) (*Model, error) {
	const key = "general.architecture"
	name := checkpoint.Get(file.Config, key, "")
	stored := ggufFamilies[name]
	file.Config.Only("general.type", "name the model's own file, with any adapter merged into it", `"model"`)
	if stored == nil {
		file.Config.Refuse(key, fmt.Sprintf("Tenon builds %q", slices.Sorted(maps.Keys(ggufFamilies))))
		return nil, file.Config.Err()
	}
	g := &ggufKeys{GGUF: file, prefix: name + ".", read: map[string]bool{}, config: map[string]any{"tie_word_embeddings": true}}
	g.only("expert_count", "Tenon has no mixtures of experts", "0")
	g.only("expert_used_count", "Tenon has no mixtures of experts", "0")
	g.only("attention.causal", "Tenon builds a GGUF file as a decoder", "true")
	g.key("tensor_data_layout") // It is a remark.
	g.key("pooling_type")       // Package pipeline reads it to embed.
	g.key("vocab_size")         // The table says it, as not every file has the key.
	if table := file.Weights["token_embd.weight"]; table != nil {
		g.config["vocab_size"] = table.Dims[0]
	}
	stored.configure(g)
	for _, key := range file.Config.Keys() {
		if strings.HasPrefix(key, g.prefix) && !g.read[key] {
			file.Config.Refuse(key, "Tenon does not apply it")
		}
	}
	if err := cmp.Or(g.err, file.Config.Err()); err != nil {
		return nil, err
	}
	config := checkpoint.NewConfig(file.Config.Name, g.config)
	return &Model{tensor.Float32, families[stored.modelType], name, folder, config, file.Weights, stored}, nil
}

// ggufKeys reads the keys of a file's family into config.
type ggufKeys struct {
	*checkpoint.GGUF
	prefix string
	read   map[string]bool
	config map[string]any
	err    error
}

// key returns a key's whole name, and notes that it is honoured.
func (g *ggufKeys) key(name string) string {
	g.read[g.prefix+name] = true
	return g.prefix + name
}

func (g *ggufKeys) only(name, instead, value string) { g.Config.Only(g.key(name), instead, value) }

func (g *ggufKeys) number(name string, fallback float64) float64 {
	return checkpoint.Get(g.Config, g.key(name), fallback)
}

func (g *ggufKeys) size(name string, fallback int) int { return g.Config.Size(g.key(name), fallback) }

// required returns the whole name of a key that has no default.
func (g *ggufKeys) required(name string) string {
	if !g.Config.Has(g.key(name)) {
		g.err = cmp.Or(g.err, fmt.Errorf("%s has no %s", g.Config.Name, g.key(name)))
	}
	return g.key(name)
}

// sizes sets the keys that config.json has for the context, the width, the inner width, the layers and the heads.
func (g *ggufKeys) sizes(keys ...string) {
	for i, name := range []string{"context_length", "embedding_length", "feed_forward_length", "block_count", "attention.head_count"} {
		g.config[keys[i]] = g.Config.Size(g.required(name), 1)
	}
}

func (g *ggufKeys) gpt2() {
	g.sizes("n_positions", "n_embd", "n_inner", "n_layer", "n_head")
	g.only("attention.head_count_kv", "GPT-2 has keys for each head", fmt.Sprint(g.config["n_head"]))
	g.config["layer_norm_epsilon"] = checkpoint.Get(g.Config, g.required("attention.layer_norm_epsilon"), 0.0)
}

func (g *ggufKeys) llama() {
	c := g.config
	g.sizes("max_position_embeddings", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
	heads := g.size("attention.head_count", 1)
	size := g.size("attention.key_length", g.size("embedding_length", 1)/heads)
	g.only("attention.value_length", "Tenon has values as long as the keys", fmt.Sprint(size))
	c["head_dim"], c["num_key_value_heads"] = size, g.size("attention.head_count_kv", heads)
	c["rms_norm_eps"] = checkpoint.Get(g.Config, g.required("attention.layer_norm_rms_epsilon"), 0.0)
	c["attention_bias"], c["mlp_bias"] = g.Weights["blk.0.attn_output.bias"] != nil, g.Weights["blk.0.ffn_down.bias"] != nil
	// The share is rounded down when it is multiplied again, so it has a half to spare.
	c["partial_rotary_factor"] = (float64(g.size("rope.dimension_count", size)) + 0.5) / float64(max(size, 1))
	c["rope_theta"], c["rope_scaling"] = g.number("rope.freq_base", 10000), g.ropeScaling()
}

func (g *ggufKeys) slidingLlama() {
	g.llama()
	if window := g.number("attention.sliding_window", 0); window != 0 {
		g.config["sliding_window"] = g.size("attention.sliding_window", 0)
	}
}

func (g *ggufKeys) gemma3() {
	g.slidingLlama()
	c := g.config
	c["rope_local_base_freq"], c["final_logit_softcapping"] = g.number("rope.freq_base_swa", 10000), g.number("final_logit_softcapping", 0)
	c["query_pre_attn_scalar"] = c["head_dim"]
	if c["num_hidden_layers"] == 62 { // No key has the scalar, which differs only in the model of 27B.
		c["query_pre_attn_scalar"] = g.size("embedding_length", 1) / g.size("attention.head_count", 1)
	}
	const pattern = "attention.sliding_window_pattern"
	switch slides, isList := g.Metadata[g.key(pattern)].([]bool); {
	case c["sliding_window"] == nil:
		c["sliding_window_pattern"] = 1
	case isList:
		kinds := make([]string, len(slides))
		for i, slides := range slides {
			kinds[i] = map[bool]string{true: slidingAttention, false: fullAttention}[slides]
		}
		c["layer_types"] = kinds
	default:
		c["sliding_window_pattern"] = g.size(pattern, 6)
	}
}

func (g *ggufKeys) ropeScaling() map[string]any {
	const scaling = "rope.scaling."
	g.key(scaling + "finetuned") // It is a remark.
	kind := checkpoint.Get(g.Config, g.key(scaling+"type"), "linear")
	r := map[string]any{
		"rope_type":                        kind,
		"factor":                           cmp.Or(g.number(scaling+"factor", g.number("rope.scale_linear", 0)), 1),
		"original_max_position_embeddings": g.size(scaling+"original_context_length", g.size("context_length", 1)),
	}
	for key, name := range map[string]string{"divisors": "rope_freqs", "short_factor": "rope_factors_short", "long_factor": "rope_factors_long"} {
		values, err := g.TakeFloats(name + ".weight")
		r[key], g.err = values, cmp.Or(g.err, err)
	}
	switch {
	case len(r["long_factor"].([]float32)) > 0:
		g.Config.Only(g.key(scaling+"factor"), "Tenon does not add it to longrope", "0", "1")
		r["rope_type"], r["attention_factor"] = "longrope", g.number(scaling+"attn_factor", 1)
	case kind == "yarn":
		for key, name := range map[string]string{
			"beta_fast": "yarn_beta_fast", "beta_slow": "yarn_beta_slow", "truncate": "yarn_truncate", "attention_factor": "yarn_attn_factor",
		} {
			r[key] = g.Metadata[g.key(scaling+name)]
		}
		fallthrough
	default:
		g.only(scaling+"attn_factor", "Tenon applies it only with longrope", "1")
	}
	if kind == "none" && r["rope_type"] == kind {
		r["rope_type"] = "default"
	}
	return r
}
