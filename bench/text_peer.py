"""One turn of ONNX Runtime with Hugging Face's tokenizers, printed as embed/main.go does."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from peers import Session, open_onnxruntime


def embed(session: Session, tokenizer: Any, texts: list[str], batch: int) -> Any:  # noqa: ANN401
    """Sorts the texts by their tokens, so that a batch has as little padding as it can."""
    rows = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    order, parts = np.argsort([len(row) for row in rows]), []
    for start in range(0, len(rows), batch):
        chosen = [rows[i] for i in order[start : start + batch]]
        ids = np.zeros((len(chosen), len(chosen[-1])), np.int64)
        mask = np.zeros_like(ids)
        for i, row in enumerate(chosen):
            ids[i, : len(row)], mask[i, : len(row)] = row, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        parts.append((mask[:, None].astype(np.float32) @ session.run(feed)[0])[:, 0])
    sums = np.concatenate(parts)[np.argsort(order)]
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main(model: str, tokens: str, file: str, threads: str, calls: str, batch: str) -> None:
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "RAYON_NUM_THREADS": threads}
    import onnxruntime
    from tokenizers import Tokenizer

    session = open_onnxruntime(onnxruntime, Path(model), int(threads))
    tokenizer, texts = Tokenizer.from_file(tokens), Path(file).read_text().split("\n")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    calls_ms = []
    for _ in range(int(calls)):
        start = time.perf_counter()
        vectors = embed(session, tokenizer, texts, int(batch))
        calls_ms.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"calls_ms": calls_ms, "vectors": vectors.tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
