"""Times MiniLM from text to vectors, and from a new process to its first vector."""

import json
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from huggingface_hub import hf_hub_download

import cache
import report
from peers import ORT
from process import BENCH, BenchError, capture, script

CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"
SHORT = "A tenon fits a mortise."
BATCH_SIZES = [4, 8, 16, 32, 64]
WORDS = (
    "the a of and to in that it was for on with as at by from river market window engine harbour "
    "morning winter teacher garden letter bridge quickly never between carried measured opened "
    "believed narrow ancient yellow careful 1987 Zürich dovetail unhurriedly, photosynthesis it's"
)

Turn = Callable[[], float]


def sentences(count: int) -> list[str]:
    """Returns seeded sentences of 3 to 120 words, half of them under 16."""
    seeded = random.Random(0)
    lengths = (min(max(round(seeded.lognormvariate(2.8, 0.7)), 3), 120) for _ in range(count))
    return [" ".join(seeded.choices(WORDS.split(), k=n)).capitalize() + "." for n in lengths]


def in_turns(rounds: int, ours: Turn, theirs: Turn) -> list[str]:
    """Returns the cells of both medians and their ratio. Who goes first alternates."""
    times: dict[Turn, list[float]] = {ours: [], theirs: []}
    for turn in range(rounds):
        for runtime in (ours, theirs) if turn % 2 else (theirs, ours):
            times[runtime].append(runtime())
    a, b = median(times[ours]), median(times[theirs])
    return [f"{a:.2f}", f"{b:.2f}", f"{a / b:.3f}"]


def warm(texts: list[str], threads: int, rounds: int, scratch: Path) -> list[str]:
    file, calls = scratch / "texts.txt", str(2 if len(texts) > 1 else 200)
    file.write_text("\n".join(texts))
    files = cache.timed_file("minilm"), hf_hub_download(CHECKPOINT, "tokenizer.json"), file
    vectors = []

    def warm_time(printed: str) -> float:
        result = json.loads(printed)
        vectors.append(np.array(result["vectors"]))
        if not np.abs(vectors[-1] - vectors[0]).max() <= 1e-4:
            raise BenchError(f"Tenon's vectors differ from {ORT.name}'s")
        return float(median(result["calls_ms"][1:]))

    def theirs(batch: int) -> float:
        return warm_time(script("text_peer.py", *files, str(threads), calls, str(batch)))

    def ours() -> float:
        flags = f"-threads={threads}", f"-calls={calls}"
        return warm_time(capture(scratch / "embed", *flags, f"hf://{CHECKPOINT}", file))

    best = min(BATCH_SIZES, key=theirs) if len(texts) > 1 else 1
    return [f"{ORT.name}, in batches of {best}", *in_turns(rounds, ours, partial(theirs, best))]


def first_vector(rounds: int, scratch: Path) -> list[str]:
    """Both ask the hub whether their cached files are current, as they do by default."""

    def lifetime(*command: str | Path) -> float:
        start = time.perf_counter()
        capture(*command, cwd=scratch)
        return 1000 * (time.perf_counter() - start)

    program = "from sentence_transformers import SentenceTransformer as S; import sys, os; "
    program += "print(S(sys.argv[1]).encode(sys.argv[2]), flush=True); os._exit(0)"
    ours = partial(lifetime, scratch / "tenon", "run", f"hf://{CHECKPOINT}", "-i", f"text={SHORT}")
    theirs = partial(lifetime, sys.executable, "-c", program, CHECKPOINT, SHORT)
    ours(), theirs()  # These fill the caches.
    return ["sentence-transformers", *in_turns(rounds, ours, theirs)]


def time_text(thread_counts: list[int], rounds: int, scratch: Path) -> bool:
    capture("go", "build", "-o", scratch, "./bench/embed", "./cmd/tenon", cwd=BENCH.parent)
    report.header("Case", "Threads", "Peer", "Tenon, ms", "Peer, ms", "Tenon / peer")
    for name, texts in {"512 sentences": sentences(512), "One short sentence": [SHORT]}.items():
        for threads in thread_counts:
            report.row(name, str(threads), *warm(texts, threads, rounds, scratch))
    report.row("A new process's first vector", "all", *first_vector(rounds, scratch))
    report.footer({"CPU": report.cpu_name(), ORT.name: ORT.version()})
    return True
