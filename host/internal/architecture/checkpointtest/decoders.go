package checkpointtest

import "fmt"

// Context is the most tokens in a sequence of [Llama].
const Context = 512

// The special tokens of [Llama]. The ids below them are bytes.
const (
	End = 256 + iota
	Turn
)

// Llama returns a decoder that has a token for each byte, and a template for chats.
func Llama() *Checkpoint {
	config := encoderConfig("llama", "LlamaForCausalLM", nil)
	config["vocab_size"], config["max_position_embeddings"], config["num_key_value_heads"] = Turn+1, Context, 1
	config["bos_token_id"], config["eos_token_id"] = Turn, End
	w := Weights{"model.embed_tokens.weight": {Turn + 1, Width}, "lm_head.weight": {Turn + 1, Width}, "model.norm.weight": {Width}}
	for i := range layers {
		for name, shape := range map[string][]int{
			"input_layernorm": {Width}, "post_attention_layernorm": {Width},
			"self_attn.q_proj": {Width, Width}, "self_attn.o_proj": {Width, Width},
			"self_attn.k_proj": {Width / heads, Width}, "self_attn.v_proj": {Width / heads, Width},
			"mlp.gate_proj": {inner, Width}, "mlp.up_proj": {inner, Width}, "mlp.down_proj": {Width, inner},
		} {
			w[fmt.Sprintf("model.layers.%d.%s.weight", i, name)] = shape
		}
	}
	const template = "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}" +
		"{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
	return &Checkpoint{config, w, map[string]any{
		"tokenizer.json":        byteTokenizer(),
		"tokenizer_config.json": Object{"eos_token": "<|end|>", "chat_template": template},
	}}
}

func byteTokenizer() Object {
	pieces, spare := Object{}, rune(256)
	for b := range rune(256) { // Byte-level BPE spells a byte that is no visible character as one past 255.
		if b > ' ' && b <= '~' || b > 0xA0 && b != 0xAD {
			pieces[string(b)] = b
		} else {
			pieces[string(spare)] = b
			spare++
		}
	}
	bytes := Object{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": true}
	return Object{
		"added_tokens":  []Object{{"id": End, "content": "<|end|>", "special": true}, {"id": Turn, "content": "<|turn|>", "special": true}},
		"pre_tokenizer": bytes, "decoder": bytes,
		"model": Object{"type": "BPE", "vocab": pieces, "merges": []string{}},
	}
}
