"""Compares the embed plan with the same steps in Python.

From the repository's root, with .ci/ops-requirements.txt installed:

    go build ./cmd/tenon && python examples/embed/check.py ./tenon
"""

# ruff: noqa: RUF001 (look-alike characters are what is tested)

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPO = "Xenova/all-MiniLM-L6-v2"
TOLERANCE = 1e-4

TEXTS = [
    "A tenon fits a mortise.",
    "Crème brûlée, naïve façade, Ångström, İstanbul, STRAẞE, ΟΔΥΣΣΕΥΣ",
    "cre\u0300me with combining marks: Z\u0351\u036b\u0343a\u0300\u0301lgo, tiếng Việt",
    "榫卯是一种传统工艺。日本語のテキスト、がぎぐ。한국어 문장 𠀀𫠠\uf900",
    "emoji 🙂 👩‍👩‍👧 ❤️ 🇯🇵 glued🙂together",
    "nul\x00 bell\x07 tab\tline\nreturn\r feed\x0c next\x85",
    "zero\u200bwidth \ufeffmark \ufffd \ue000",
    "no\u00a0break\u2003em\u2028line\u3000wide",
    "changed since Unicode 8: a\u061db a\u0898b a\u0890b a\u166db a\u1734b a\u1885b",
    "",
    " \t\n",
    "word " * 223,
    "word " * 222 + "tenon",
    "word " * 254,
    "a" * 100 + " " + "a" * 101,
    "unaffable " * 60,
    "[CLS] a [MASK]b [mask] [SEP][PAD] [UNK",
    "$3.50 + 2^8 = <tag/> `code` «quoted» — dash… ¿qué? €5 ½ ＦＵＬＬ ﬁ",
    "العربية עברית हिन्दी ไทย Русский",
]


def random_texts(count: int) -> list[str]:
    chance = random.Random(0)
    alphabet = sorted(set("".join(TEXTS))) + list("etaoin shrdlu   ") * 10
    return ["".join(chance.choices(alphabet, k=chance.randrange(80))) for _ in range(count)]


def tenon(target: str, texts: list[str]) -> dict[str, NDArray[Any]]:
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "in.json"), Path(folder, "out.npz")
        inputs.write_text(json.dumps({"text": texts}))
        command = [sys.argv[1], "run", target, "-i", str(inputs), "-o", str(outputs)]
        subprocess.run(command, check=True)
        with np.load(outputs) as arrays:
            return dict(arrays)


def tokenize(texts: list[str]) -> dict[str, NDArray[Any]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPO, "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def embed(texts: list[str]) -> NDArray[Any]:
    tokens = tokenize(texts)
    session = onnxruntime.InferenceSession(hf_hub_download(REPO, "onnx/model.onnx"))
    hidden = session.run(None, tokens)[0]
    mask = tokens["attention_mask"][:, :, None]
    mean = (hidden * mask).sum(axis=1) / mask.sum(axis=1)
    return np.asarray(mean / np.linalg.norm(mean, axis=1, keepdims=True))


def main() -> int:
    texts = TEXTS + random_texts(2000)
    got, want = tenon("tokenize", texts), tokenize(texts)
    differs = np.any([got[name] != want[name] for name in want], axis=(0, 2))
    wrong = [text for text, bad in zip(texts, differs, strict=True) if bad]
    for text in wrong[:10]:
        print("other tokens for", ascii(text))
    print(f"tokens: {len(texts) - len(wrong)} of {len(texts)} texts are the same")

    texts = texts[:40]  # more than one micro-batch
    error = np.abs(tenon("embed", texts)["embedding"] - embed(texts)).max()
    print(f"embeddings: {len(texts)} texts differ by at most {error:.1e}")

    command = [sys.argv[1], "run", "embed", "-i", "text=" + "word " * 255]
    message = subprocess.run(command, capture_output=True, text=True).stderr
    refused = "has 257 tokens, and the limit is 256" in message
    print("a text past the limit:", message.strip())
    return 0 if not wrong and error <= TOLERANCE and refused else 1


if __name__ == "__main__":
    sys.exit(main())
