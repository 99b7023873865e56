"""Seeded decoders as llama.cpp's converter stores them, with transformers' logits for the numbers
that the stored weights stand for."""

import json
import math
from itertools import cycle

import decoders
import gguf
import numpy as np
import torch
import transformers as tf
from decoders import LLAMA3, LONG, TEXT, rope
from gguf import GGMLQuantizationType as Type
from seeded import save, tokenizer

WIDE = {"hidden_size": 256, "intermediate_size": 256}  # A block of a K format has 256 weights.
GEMMA = {"head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 9, "num_hidden_layers": 7}
# Each has its architecture, the types that its matrices take in turn, its class and its config.
SEEDED = {
    "llama": ("llama", "F32", tf.LlamaForCausalLM, {"attention_bias": True, "mlp_bias": True}),
    "llama3": (
        "llama",
        "BF16",
        tf.LlamaForCausalLM,
        rope("llama3", original_max_position_embeddings=32, **LLAMA3) | {"head_dim": 16},
    ),
    "k-quants": (
        "llama",
        "Q6_K Q2_K Q3_K Q4_K Q5_K",
        tf.LlamaForCausalLM,
        WIDE | {"tie_word_embeddings": True},
    ),
    "qwen2": (
        "qwen2",
        "Q8_0 Q4_0 Q4_1 Q5_0 Q5_1",
        tf.Qwen2ForCausalLM,
        rope("yarn", factor=4.0, original_max_position_embeddings=64),
    ),
    "qwen3": ("qwen3", "F16", tf.Qwen3ForCausalLM, {"head_dim": 16}),
    "phi3": (
        "phi3",
        "Q4_0",
        tf.Phi3ForCausalLM,
        rope("longrope", partial_rotary_factor=0.75, **LONG)
        | {"original_max_position_embeddings": 36, "sliding_window": 20},
    ),
    "gemma3": (
        "gemma3",
        "Q8_0",
        tf.Gemma3ForCausalLM,
        GEMMA | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}},
    ),
    "gpt2": ("gpt2", "Q8_0 F16", tf.GPT2LMHeadModel, {"n_inner": 64}),
}
# The gguf package cannot round to these, so their blocks are random but for the float16 scales.
SCALES_AT = {"Q2_K": [80, 82], "Q3_K": [108], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208]}


def quantize(weight, kind):
    if kind.name not in SCALES_AT:
        return gguf.quantize(weight, kind)
    random = np.random.default_rng(int(abs(weight).sum() * 1e3))
    blocks = random.integers(0, 256, (len(weight), gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
    scale = 1.0
    for _ in range(2):  # The first measures their size.
        for at in SCALES_AT[kind.name]:
            blocks[:, at : at + 2] = np.array([scale], np.float16).view(np.uint8)
        scale *= weight.std() / gguf.dequantize(blocks, kind).std()
    return blocks


def add_weights(writer, model, kinds):
    """Also gives the model the weights that the file has."""
    config, family = model.config, writer.arch
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if family == "gpt2" and ".c_" in name and weight.dim() == 2:
            weight = weight.T
        kind = Type[next(kinds)] if weight.dim() == 2 else Type.F32
        stored = quantize(weight.detach().contiguous().clone().numpy(), kind)
        weight.copy_(torch.from_numpy(gguf.dequantize(stored, kind)))
        if family == "gemma3" and name.endswith("norm.weight"):
            stored = stored + 1
        if family == "llama" and ("q_proj" in name or "k_proj" in name):
            halves = stored.reshape(-1, 2, config.head_dim // 2, *stored.shape[1:])
            stored = halves.swapaxes(1, 2).reshape(stored.shape)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), stored, raw_dtype=kind)


def add_rope(writer, model):
    config = model.config
    own = config.rope_parameters.get("full_attention", config.rope_parameters)
    size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
    writer.add_key_length(size)
    writer.add_value_length(size)
    writer.add_rope_dimension_count(int(size * own.get("partial_rotary_factor", 1)))
    writer.add_rope_freq_base(own["rope_theta"])
    trained = own.get("original_max_position_embeddings")
    match own["rope_type"]:
        case "linear" | "yarn":
            writer.add_rope_scaling_type(gguf.RopeScalingType(own["rope_type"]))
            writer.add_rope_scaling_factor(own["factor"])
        case "llama3":
            plain = own["rope_theta"] ** -(torch.arange(0, size, 2) / size)
            writer.add_tensor(
                "rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy()
            )
        case "longrope":
            stretch = config.max_position_embeddings / trained
            writer.add_rope_scaling_attn_factors(math.sqrt(1 + math.log(stretch, trained)))
            for side in ["short", "long"]:
                writer.add_tensor(f"rope_factors_{side}.weight", np.float32(own[f"{side}_factor"]))
    if trained:
        writer.add_rope_scaling_orig_ctx_len(trained)


def add_settings(writer, model):
    config = model.config
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    if writer.arch == "gpt2":
        writer.add_feed_forward_length(config.n_inner)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if getattr(config, "sliding_window", None):
        writer.add_sliding_window(config.sliding_window)
    add_rope(writer, model)


def add_tokenizer(writer):
    bpe = json.loads(tokenizer().backend_tokenizer.to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(bpe["vocab"], key=bpe["vocab"].get))
    writer.add_token_merges([" ".join(pair) for pair in bpe["merges"]])


def write(folder):
    for name, (family, kinds, model_class, config) in SEEDED.items():
        name, config = f"gguf-{name}", TEXT | {"intermediate_size": 64} | config
        path = save(folder, name, model_class, **config)
        model, _ = decoders.load(path)
        split = 9 if family == "qwen3" else 0
        writer = gguf.GGUFWriter(path / "model.gguf", family, split_max_tensors=split)
        add_settings(writer, model)
        add_tokenizer(writer)
        add_weights(writer, model, cycle(kinds.split()))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        model.save_pretrained(path)

        target = str(min(path.glob("*.gguf")))
        decoders.logits(folder, name, path, Target=target, Precision="float32")
        # By default keys and values are float16, and what meets blocks is rounded to 8 bits.
        # That may change which token is best, so only the first step can be compared.
        rounding = 0.2 if "Q" in kinds else 0.02
        decoders.logits(folder, f"{name}-packed", path, 1, Target=target, Tolerance=rounding)
