"""Does generate.py's `Work` with llama.cpp's C interface, at its default settings."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

import llama_cpp as llama
import numpy as np

BATCH = 512  # llama.cpp's own slice of a prompt


class Context:
    def __init__(self, model: llama.llama_model_p, threads: int, sequences: int) -> None:
        options = llama.llama_context_default_params()
        options.n_threads = options.n_threads_batch = threads
        options.n_ctx, options.n_seq_max = 2304, sequences
        self.context = llama.llama_init_from_model(model, options)
        self.memory = llama.llama_get_memory(self.context)
        self.vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self.batch = llama.llama_batch_init(BATCH, 0, 1)
        self.cached: list[int] = []

    def decode(self, entries: Iterable[tuple[int, int, int, bool]]) -> np.ndarray:
        """Takes each token's sequence, position and id, and whether to return its logits."""
        batch, wanted = self.batch, 0
        for i, (sequence, position, token, scored) in enumerate(entries):
            batch.seq_id[i][0], batch.n_seq_id[i], batch.pos[i] = sequence, 1, position
            batch.token[i], batch.logits[i], batch.n_tokens = token, scored, i + 1
            wanted += scored
        if status := llama.llama_decode(self.context, batch):
            sys.exit(f"llama_decode returned {status}")
        if not wanted:
            return np.empty((0, self.vocabulary))
        return np.ctypeslib.as_array(
            llama.llama_get_logits(self.context), (wanted, self.vocabulary)
        )

    def read(self, sequence: int, prompt: list[int], start: int) -> int:
        for first in range(start, len(prompt), BATCH):
            places = range(first, min(first + BATCH, len(prompt)))
            logits = self.decode((sequence, i, prompt[i], i == len(prompt) - 1) for i in places)
        return int(logits[0].argmax())

    def trial(self, prompts: list[list[int]], tokens: int) -> dict[str, float]:
        kept = len(self.cached) if prompts[0][: len(self.cached)] == self.cached else 0
        if not kept:
            llama.llama_memory_clear(self.memory, False)
        self.cached = prompts[0] if len(prompts) == tokens == 1 else []
        start = perf_counter()
        chosen = [self.read(row, prompt, kept) for row, prompt in enumerate(prompts)]
        first = perf_counter()
        for step in range(tokens - 1):
            rows = (
                (row, len(prompts[row]) + step, token, True) for row, token in enumerate(chosen)
            )
            chosen = self.decode(rows).argmax(1).tolist()
        rate = len(prompts) * (tokens - 1) / (perf_counter() - first)
        return {"first_s": first - start, "rate": rate}

    def log_probability(self, text: list[int]) -> float:
        total = 0.0
        for first in range(0, len(text) - 1, BATCH):
            places = range(first, min(first + BATCH, len(text) - 1))
            logits = self.decode((0, i, text[i], True) for i in places)
            for i, row in zip(places, logits, strict=True):
                total += float(row[text[i + 1]] - row.max() - np.log(np.exp(row - row.max()).sum()))
        return total / (len(text) - 1)


def main(work: dict[str, Any]) -> dict[str, Any]:
    llama.llama_backend_init()
    options = llama.llama_model_default_params()
    model = llama.llama_model_load_from_file(work["model"].encode(), options)
    if not model:
        sys.exit(f"cannot load {work['model']}")
    if "scored" in work:
        context = Context(model, work["threads"], 1)
        return {"log_probability": context.log_probability(work["scored"])}
    sizes = {len(trial["prompts"]) for trial in work["trials"]}
    contexts = {size: Context(model, work["threads"], size) for size in sizes}
    return {"trials": [contexts[len(t["prompts"])].trial(**t) for t in work["trials"]]}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(Path(sys.argv[1]).read_text()))))
