package checkpointtest

import "fmt"

func seq2seq(config Object, w Weights) *Checkpoint {
	config["vocab_size"], config["d_model"], config["decoder_start_token_id"], config["eos_token_id"] = Turn+1, Width, Turn, End
	return &Checkpoint{config, w, map[string]any{
		"tokenizer.json": byteTokenizer(), "tokenizer_config.json": Object{"tokenizer_class": "PreTrainedTokenizerFast"},
	}}
}

// T5 returns an encoder and a decoder, with the tokens of [Llama].
func T5() *Checkpoint {
	const buckets = 8
	w := Weights{"shared.weight": {Turn + 1, Width}}
	for side, parts := range map[string][]string{"encoder": {"SelfAttention"}, "decoder": {"SelfAttention", "EncDecAttention"}} {
		w[side+".final_layer_norm.weight"] = []int{Width}
		w[side+".block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = []int{buckets, heads}
		part := func(i int) string { return fmt.Sprintf("%s.block.0.layer.%d.", side, i) }
		for i, name := range parts {
			w[part(i)+"layer_norm.weight"] = []int{Width}
			for _, matrix := range []string{".q", ".k", ".v", ".o"} {
				w[part(i)+name+matrix+".weight"] = []int{Width, Width}
			}
		}
		last := part(len(parts))
		w[last+"layer_norm.weight"] = []int{Width}
		w[last+"DenseReluDense.wi.weight"], w[last+"DenseReluDense.wo.weight"] = []int{inner, Width}, []int{Width, inner}
	}
	return seq2seq(Object{
		"model_type": "t5", "architectures": []string{"T5ForConditionalGeneration"}, "num_layers": 1, "num_heads": heads,
		"d_kv": Width / heads, "d_ff": inner, "relative_attention_num_buckets": buckets, "relative_attention_max_distance": 16,
	}, w)
}

// BART returns an encoder and a decoder, with the tokens of [Llama].
func BART() *Checkpoint {
	config := Object{"model_type": "bart", "architectures": []string{"BartForConditionalGeneration"}, "max_position_embeddings": Context}
	w := Weights{"model.shared.weight": {Turn + 1, Width}}
	for _, side := range []string{"encoder", "decoder"} {
		w["model."+side+".embed_positions.weight"] = []int{Context + 2, Width}
		w.layerNorm("model." + side + ".layernorm_embedding")
	}
	w.bartLayers(config, true)
	return seq2seq(config, w)
}

// bartLayers adds a layer to each side. Whisper has the same, but for the bias of the keys.
func (w Weights) bartLayers(config Object, keyBias bool) {
	for side, attentions := range map[string][]string{"encoder": {"self_attn"}, "decoder": {"self_attn", "encoder_attn"}} {
		config[side+"_layers"], config[side+"_attention_heads"], config[side+"_ffn_dim"] = 1, heads, inner
		layer := "model." + side + ".layers.0."
		for _, name := range attentions {
			for _, part := range []string{".q_proj", ".k_proj", ".v_proj", ".out_proj"} {
				w.dense(layer+name+part, Width, Width)
			}
			if !keyBias {
				delete(w, layer+name+".k_proj.bias")
			}
			w.layerNorm(layer + name + "_layer_norm")
		}
		w.dense(layer+"fc1", Width, inner)
		w.dense(layer+"fc2", inner, Width)
		w.layerNorm(layer + "final_layer_norm")
	}
}
