package checkpointtest

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/gguf/gguftest"
)

// LlamaGGUF returns [Llama] as llama.cpp's converter would store it.
func LlamaGGUF() gguftest.File {
	c, pieces, kinds := Llama(), make([]string, Turn+1), slices.Repeat([]int32{1}, Turn+1)
	for piece, id := range byteTokenizer()["model"].(Object)["vocab"].(Object) {
		pieces[id.(rune)] = piece
	}
	const control = 3
	pieces[End], pieces[Turn], kinds[End], kinds[Turn] = "<|end|>", "<|turn|>", control, control
	f := gguftest.File{Tensors: map[string]gguftest.Tensor{}, Metadata: Object{
		"general.architecture": "llama", "llama.context_length": uint32(Context), "llama.block_count": uint32(layers),
		"llama.embedding_length": uint32(Width), "llama.feed_forward_length": uint32(inner),
		"llama.attention.head_count": uint32(heads), "llama.attention.head_count_kv": uint32(1), "llama.attention.layer_norm_rms_epsilon": float32(1e-6),
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-2", "tokenizer.ggml.tokens": pieces, "tokenizer.ggml.token_type": kinds,
		"tokenizer.ggml.merges": []string{}, "tokenizer.ggml.bos_token_id": uint32(Turn), "tokenizer.ggml.eos_token_id": uint32(End),
		"tokenizer.chat_template": c.Files["tokenizer_config.json"].(Object)["chat_template"],
	}}
	names := strings.NewReplacer("model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
		"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm", "self_attn.o", "attn_output", "self_attn.", "attn_", "mlp.", "ffn_", "_proj", "")
	for name, shape := range c.Weights {
		values := c.Weights.Values(name)
		if strings.Contains(name, "q_proj") || strings.Contains(name, "k_proj") {
			values = interleave(values)
		}
		f.Tensors[names.Replace(name)] = gguftest.Tensor{Type: gguftest.F32, Shape: shape, Data: abi.Bytes(values)}
	}
	return f
}

// interleave takes the rows of each head from its two halves in turn.
func interleave(matrix []float32) (mixed []float32) {
	const half = Width / heads / 2
	for head := range slices.Chunk(matrix, 2*half*Width) {
		for row := range half {
			mixed = slices.Concat(mixed, head[row*Width:][:Width], head[(half+row)*Width:][:Width])
		}
	}
	return mixed
}
