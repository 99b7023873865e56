"""Records what Hugging Face's tokenizers and transformers answer, for reference_test.go.

    python reference.py FOLDER

Each case is a folder in FOLDER with a tokenizer's files, and answers.jsonl. The cases in parse/
are answered by tokenizers from tokenizer.json, and those in load/ by AutoTokenizer. Those in gguf/
have the metadata that a GGUF file would hold of the tokenizer that answers.
"""

import json
import os
import random
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gguf_cases
import kinds
import sentencepiece
import texts
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Tokenizer
from transformers import AutoTokenizer

MANY, FEW = 20_000, 1_000
CONFIGS = ["config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]
WORDPIECE, BPE = ["vocab.txt"], ["vocab.json", "merges.txt"]

# Each has how many texts its tokenizer.json gets, and the files that can take that one's place.
CHECKPOINTS = {
    "sentence-transformers/all-MiniLM-L6-v2": (MANY, WORDPIECE),
    "FacebookAI/roberta-base": (MANY, BPE),
    "FacebookAI/xlm-roberta-base": (MANY, ["sentencepiece.bpe.model"]),
    "sentence-transformers/all-mpnet-base-v2": (FEW, WORDPIECE),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (FEW, []),
    "dslim/bert-base-NER": (0, WORDPIECE),
    "openai-community/gpt2": (FEW, BPE),
    "google-t5/t5-small": (FEW, ["spiece.model"]),
    "openai/whisper-tiny": (FEW, []),
}


def download(repo: str, names: list[str], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for name in names:
        with suppress(EntryNotFoundError):
            shutil.copy(hf_hub_download(repo, name), folder / name)
    return folder


def record(folder: Path, tokenizer: Tokenizer, count: int, types: bool = True) -> None:
    """Every tenth text is in a pair, and every tenth has its ids shuffled before decoding."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    chance = random.Random(0)
    added = [token.content for _, token in sorted(tokenizer.get_added_tokens_decoder().items())]
    singles = texts.hard(count, added)
    inputs = [[a, singles[i - 1]] if i % 10 == 9 else [a] for i, a in enumerate(singles)]
    with (folder / "answers.jsonl").open("w") as file:
        for i, given in enumerate(inputs):
            e = tokenizer.encode(*given)
            ids = chance.sample(e.ids, len(e.ids)) if i % 10 == 8 else e.ids
            answer = {
                "Texts": given,
                "IDs": e.ids,
                "Types": e.type_ids if types else [0] * len(e),
                "Offsets": e.offsets,
                "Words": [-1 if word is None else word for word in e.word_ids],
                "Decode": ids,
                "Decoded": tokenizer.decode(ids, skip_special_tokens=False) if ids else "",
            }
            print(json.dumps(answer), file=file)


def record_speed(folder: Path, tokenizer: Tokenizer) -> None:
    speeds = {}
    for name, batch in [("ordinary", texts.ordinary(1000)), ("hard", texts.hard(3000, ["<s>"]))]:
        seconds = []
        for _ in range(3):
            start = time.process_time()
            tokenizer.encode_batch(batch)
            seconds.append(time.process_time() - start)
        speeds[name] = {"Texts": batch, "Seconds": min(seconds)}
    (folder / "speed.json").write_text(json.dumps(speeds))


def parse_case(folder: Path, description: dict[str, Any] | None, count: int) -> None:
    if description:
        folder.mkdir(parents=True)
        (folder / "tokenizer.json").write_text(json.dumps(description))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    record(folder, tokenizer, count)
    if count == MANY:
        record_speed(folder, tokenizer)


def load_case(folder: Path) -> None:
    auto = AutoTokenizer.from_pretrained(folder)
    record(folder, auto.backend_tokenizer, FEW, "token_type_ids" in auto.model_input_names)


def made_up(root: Path) -> Iterator[Path]:
    """Yields folders for the classes and the settings that no checkpoint above has."""

    def folder(name: str, files: dict[str, Any], **config: Any) -> Path:
        (root / name).mkdir()
        files |= {"tokenizer_config.json": config, "config.json": {}}
        for file, content in files.items():
            if isinstance(content, Path):
                shutil.copy(content, root / name / file)
            else:
                text = content if isinstance(content, str) else json.dumps(content)
                (root / name / file).write_text(text)
        return root / name

    def bpe(description: dict[str, Any]) -> dict[str, Any]:
        merges = "".join(f"{a} {b}\n" for a, b in description["model"]["merges"])
        return {"vocab.json": description["model"]["vocab"], "merges.txt": merges}

    small = kinds.small_byte_level()
    yield folder("qwen2", bpe(small), tokenizer_class="Qwen2Tokenizer")
    yield folder("bos", bpe(small), tokenizer_class="GPT2Tokenizer", add_bos_token=True)
    files = {"tokenizer.json": small}
    yield folder("prefix-space", files, tokenizer_class="RobertaTokenizer", add_prefix_space=True)
    ends = kinds.train(kinds.pre_tokenizers.ByteLevel(), end_of_word_suffix="</w>")
    ends = kinds.with_pieces(ends, ["<|startoftext|>", "<|endoftext|>"])
    yield folder("clip", bpe(ends), tokenizer_class="CLIPTokenizer")

    minilm = root / "all-MiniLM-L6-v2" / "tokenizer.json"
    files = {
        "tokenizer.json": minilm,
        "added_tokens.json": {"Tenon": 30522, "<q>": 30523},
        "special_tokens_map.json": {"mask_token": {"content": "<m>", "lstrip": True}},
    }
    cased = {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False}
    yield folder("cased", files, tokenizer_class="BertTokenizerFast", **cased)
    added = {"103": {"content": "[MASK]", "rstrip": True, "special": True}}
    more = {"added_tokens_decoder": added, "additional_special_tokens": ["<q>", "<p>"]}
    files = {"tokenizer.json": minilm}
    yield folder("generic", files, tokenizer_class="PreTrainedTokenizerFast", **more)

    llama = folder("llama", {}, tokenizer_class="LlamaTokenizer", add_bos_token=True)
    with (llama / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([texts.PROSE, texts.OTHER_SCRIPTS[::2]]),
            model_writer=file,
            model_type="bpe",
            vocab_size=700,
            byte_fallback=True,
            user_defined_symbols=["<user>"],
            minloglevel=2,
        )
    yield llama
    files = {"sentencepiece.bpe.model": root / "t5-small-vocabulary" / "spiece.model"}
    yield folder("camembert", files, tokenizer_class="CamembertTokenizer")


def main(root: Path) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    for repo, (count, vocabulary) in CHECKPOINTS.items():
        name = repo.split("/")[1]
        if count:
            parse_case(download(repo, ["tokenizer.json"], root / "parse" / name), None, count)
            load_case(download(repo, [*CONFIGS, "tokenizer.json"], root / "load" / name))
        if vocabulary:
            load_case(download(repo, CONFIGS + vocabulary, root / "load" / f"{name}-vocabulary"))
    for count, cases in [(MANY, kinds.families()), (FEW, kinds.options())]:
        for name, description in cases:
            parse_case(root / "parse" / name, description, count)
    for folder in made_up(root / "load"):
        load_case(folder)
    for name, metadata, description in gguf_cases.cases(root):
        folder = root / "gguf" / name
        folder.mkdir(parents=True)
        (folder / "metadata.json").write_text(json.dumps(metadata))
        record(folder, Tokenizer.from_str(json.dumps(description)), FEW, types=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
