"""What a precision costs a model in accuracy."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import generate
import targets
import text
from process import BENCH, capture
from targets import Figure
from tenon import Tenon

SENTENCES = 512
SCORED = 2048  # Tokens of the text.


def cosine(tenon: Tenon, threads: int, scratch: Path) -> list[Figure]:
    """Compares MiniLM's vectors at int8 with those in float32."""
    capture("go", "build", "-o", scratch, "./bench/embed", cwd=BENCH.parent)
    file = scratch / "texts.txt"
    file.write_text("\n".join(text.sentences(SENTENCES)))

    def directions(precision: str) -> NDArray[np.float64]:
        flags = f"-threads={threads}", f"-tier={tenon.tier or ''}", f"-precision={precision}"
        printed = capture(scratch / "embed", *flags, f"hf://{text.CHECKPOINT}", file)
        vectors = np.array(json.loads(printed)["vectors"])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    cosines = (directions("int8") * directions("float32")).sum(axis=1)
    among = f"cosine of MiniLM's {len(cosines)} vectors at int8 with float32's"
    return [
        Figure(f"Mean {among}", float(cosines.mean()), targets.MEAN_COSINE, "{:.4f}", True),
        Figure(f"Worst {among}", float(cosines.min()), targets.WORST_COSINE, "{:.4f}", True),
    ]


def perplexity(tenon: Tenon, threads: int, scratch: Path) -> list[Figure]:
    """Compares SmolLM2 at each precision with llama.cpp's run of a file of as many bits."""
    ours, theirs = generate.both_programs(scratch)
    tokens, figures = generate.tokens_of_text()[:SCORED], []
    for precision, kind in [("int8", "Q8_0"), ("int4", "Q4_0")]:
        rounded: generate.Work = {"model": f"hf://{generate.REPO}", "threads": threads}
        a = ours.perplexity(rounded | {"precision": precision, "tier": tenon.tier or ""}, tokens)
        b = theirs.perplexity({"model": str(generate.gguf_file(kind)), "threads": threads}, tokens)
        title = f"SmolLM2's perplexity, {a:.2f} at {precision} over llama.cpp's {b:.2f} at {kind}"
        figures.append(Figure(title, a / b, targets.PERPLEXITY, "{:.3f}"))
    return figures
