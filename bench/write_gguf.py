"""Writes SmolLM2 as GGUF files. Run as `write_gguf.py NAME FOLDER`, as export.py is.

The files are as llama.cpp's converter and `llama-quantize` make them: norms stay float32, and the
table of tokens, which also scores them, keeps at least 8 bits.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from gguf import GGMLQuantizationType as Type
from huggingface_hub import hf_hub_download

from generate import REPO, TYPES

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def add_settings(writer: gguf.GGUFWriter, config: dict[str, int]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids, added = tokenizer["model"]["vocab"], {t["content"] for t in tokenizer["added_tokens"]}
    tokens, kind = sorted(ids, key=ids.get), gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kind.CONTROL if token in added else kind.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict[str, int], kind: Type) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    pairs = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in sorted(safetensors.deserialize((source / FILES[-1]).read_bytes())):
        shape = tensor["shape"]
        weight = gguf.dequantize(np.frombuffer(tensor["data"], np.uint8), Type.BF16).reshape(shape)
        if "q_proj" in name or "k_proj" in name:  # llama.cpp turns neighbours, and not halves.
            weight = weight.reshape(-1, 2, pairs, shape[1]).swapaxes(1, 2).reshape(shape)
        own = Type.Q8_0 if "embed_tokens" in name and kind == Type.Q4_0 else kind
        own = own if len(shape) == 2 else Type.F32
        stored = names.get_name(name, (".weight",))
        writer.add_tensor(stored, gguf.quantize(weight, own), raw_dtype=own)


def main(folder: Path) -> None:
    (source,) = {Path(hf_hub_download(REPO, name)).parent for name in FILES}
    config = json.loads((source / "config.json").read_bytes())
    for kind in TYPES:
        writer = gguf.GGUFWriter(folder / f"{kind}.gguf", "llama")
        add_settings(writer, config)
        add_tokenizer(writer, source)
        add_weights(writer, source, config, Type[kind])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[2]))
