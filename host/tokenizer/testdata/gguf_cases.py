"""Tokenizers of the families that GGUF files name, each with its metadata."""

import json
from collections.abc import Iterator
from pathlib import Path

import kinds
from kinds import Json
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers import AutoTokenizer

NORMAL, CONTROL, USER_DEFINED = 1, 3, 4


def with_bos(description: Json) -> Json:
    bos = {"SpecialToken": {"id": "<s>", "type_id": 0}}
    a, b = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    specials = {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}
    keys = {"single": [bos, a], "pair": [bos, a, bos, b], "special_tokens": specials}
    return kinds.change(description, post_processor=kinds.stage("TemplateProcessing", **keys))


def byte_level(pre: str, description: Json) -> tuple[str, Json, Json]:
    model, added = description["model"], description["added_tokens"]
    ids = model["vocab"] | {token["content"]: token["id"] for token in added}
    types = {token["content"]: CONTROL if token["special"] else USER_DEFINED for token in added}
    tokens = sorted(ids, key=ids.get)
    metadata = {"Model": "gpt2", "Pre": pre, "BOS": 1, "Tokens": tokens}
    metadata["Types"] = [types.get(token, NORMAL) for token in tokens]
    metadata["Merges"] = [m if isinstance(m, str) else " ".join(m) for m in model["merges"]]
    return pre, metadata, description


def saved(folder: Path) -> Json:
    return dict(json.loads(AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str()))


def cases(root: Path) -> Iterator[tuple[str, Json, Json]]:
    """Yields a name, metadata and a tokenizer.json. It draws on the other cases in root."""
    families = dict(kinds.families())
    yield byte_level("gpt-2", json.loads((root / "parse/gpt2/tokenizer.json").read_text()))
    yield byte_level("qwen2", kinds.change(saved(root / "load/qwen2"), post_processor=None))
    yield byte_level("llama-bpe", with_bos(families["ignore-merges"]))
    digits = kinds.stage("Digits", individual_digits=True)
    words = kinds.sequence("pretokenizers", digits, kinds.byte_level(False))
    yield byte_level("smollm", kinds.change(kinds.small_byte_level(), pre_tokenizer=words))

    pieces = ModelProto.FromString((root / "load/llama/tokenizer.model").read_bytes()).pieces
    metadata = {"Model": "llama", "BOS": 1, "Tokens": [p.piece for p in pieces]}
    metadata |= {"Types": [p.type for p in pieces], "Scores": [p.score for p in pieces]}
    stages = {key: families["byte-fallback"][key] for key in ["normalizer", "pre_tokenizer"]}
    yield "llama", metadata, with_bos(kinds.change(saved(root / "load/llama"), **stages))
