"""Times a language model on Tenon and on llama.cpp, in turns and on the same GGUF files.

Each runtime is a program, decode/main.go or llama_cpp_peer.py, that reads a `Work` as JSON and
prints its figures. Both are given token ids, and choose the likeliest token.
"""

import json
import math
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

import cache
import report
from process import BENCH, BenchError, capture, progress

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
TYPES = ("BF16", "Q8_0", "Q4_0")
KEY_VALUE_BYTES = 30 * 2 * 3 * 64 * 2  # of a token: layers, keys and values, heads, size, float16
TEXT = BENCH.parent / "docs" / "design.md"
CHECKED = 128  # tokens of the text
INSTALL = (
    "CMAKE_ARGS=-DGGML_NATIVE=ON {} -m pip install --no-binary llama-cpp-python "
    "llama-cpp-python==0.3.38"
)


class Trial(TypedDict):
    """Prompts that are answered together, each with so many tokens."""

    prompts: list[list[int]]
    tokens: int


class Work(TypedDict, total=False):
    model: str
    threads: int
    precision: str
    tier: str
    trials: list[Trial]  # in order. One may start from what the one before has computed.
    scored: list[int]  # a text to give the mean log-probability of
    bandwidth: bool


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str | Path, ...]
    scratch: Path

    def do(self, work: Work) -> dict[str, Any]:
        path = self.scratch / "work.json"
        path.write_text(json.dumps(work))
        return dict(json.loads(capture(*self.command, path)))

    def perplexity(self, work: Work, text: list[int]) -> float:
        return math.exp(-self.do(work | {"scored": text})["log_probability"])


def trials(text: list[int]) -> dict[str, Trial]:
    """Each prompt starts elsewhere in the text, so that only the second turn finds a prefix."""
    starts = iter(range(0, 200, 7))

    def trial(length: int, tokens: int, together: int = 1) -> Trial:
        return {
            "prompts": [text[next(starts) :][:length] for _ in range(together)],
            "tokens": tokens,
        }

    chat = trial(1032, 1)
    return {
        "warm-up": trial(100, 8),
        "warm-up together": trial(16, 4, 8),
        "short": trial(16, 65),
        "long": trial(2048, 33),
        "prompt": trial(512, 1),
        "together": trial(16, 33, 8),
        "first turn": {"prompts": [chat["prompts"][0][:1000]], "tokens": 1},
        "second turn": chat,
    }


def turn(program: Program, work: Work, plan: dict[str, Trial]) -> dict[str, float]:
    """Returns tokens a second for each trial, but seconds for a turn of the chat."""
    done = program.do(work | {"trials": list(plan.values())})["trials"]
    figures = {name: t["rate"] or t["first_s"] for name, t in zip(plan, done, strict=True)}
    return figures | {"prompt": len(plan["prompt"]["prompts"][0]) / figures["prompt"]}


def check(programs: list[Program], work: Work, text: list[int]) -> None:
    ours, theirs = (program.perplexity(work, text[:CHECKED]) for program in programs)
    if not abs(ours / theirs - 1) <= 0.03:
        raise BenchError(f"{work['model']}: the perplexities are {ours:.2f} and {theirs:.2f}")


def compare(kind: str, weights: int, bandwidth: float, turns: list[list[dict[str, float]]]) -> None:
    ours, theirs = ({name: median(t[name] for t in own) for name in own[0]} for own in turns)

    def rates(title: str, name: str, context: int = 0) -> None:
        used = ours[name] * (weights + context * KEY_VALUE_BYTES) / bandwidth
        cells = [f"{ours[name]:.0f}", f"{theirs[name]:.0f}", f"{ours[name] / theirs[name]:.2f}"]
        report.row(kind, f"{title}, tokens/s", *cells, f"{used:.0%}" if context else "")

    def ratios(title: str, name: str, base: str) -> None:
        report.row(kind, title, *(f"{own[name] / own[base]:.2f}" for own in (ours, theirs)), "", "")

    rates("Decoding after 16", "short", 48)
    rates("Decoding after 2,048", "long", 2064)
    rates("A prompt of 512", "prompt")
    rates("8 sequences", "together")
    ratios("8 sequences over one", "together", "short")
    ratios("The wait for a second turn over that for a first of 1,000", "second turn", "first turn")


def llama_cpp_version() -> str | None:
    try:
        return metadata.version("llama-cpp-python")
    except metadata.PackageNotFoundError:
        return None


def both_programs(scratch: Path) -> list[Program]:
    if not llama_cpp_version():
        raise BenchError("first build llama.cpp: " + INSTALL.format(sys.executable))
    capture("go", "build", "-o", scratch / "decode", "./bench/decode", cwd=BENCH.parent)
    return [
        Program("Tenon", (scratch / "decode",), scratch),
        Program("llama.cpp", (sys.executable, BENCH / "llama_cpp_peer.py"), scratch),
    ]


def gguf_file(kind: str) -> Path:
    return cache.folder("smollm2-gguf", "write_gguf.py") / f"{kind}.gguf"


def tokens_of_text() -> list[int]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(REPO, "tokenizer.json"))
    return list(tokenizer.encode(TEXT.read_text(encoding="utf-8")).ids)


def generate(kinds: list[str], threads: int, rounds: int, scratch: Path) -> bool:
    programs, text = both_programs(scratch), tokens_of_text()
    bandwidth, plan = (
        programs[0].do({"threads": threads, "bandwidth": True})["bytes_s"],
        trials(text),
    )

    report.header("File", "Case", "Tenon", "llama.cpp", "Ratio", "Tenon's share of the bandwidth")
    for kind in (kind for kind in TYPES if kind in kinds):
        file = gguf_file(kind)
        work: Work = {"model": str(file), "threads": threads}
        check(programs, work, text)
        turns: list[list[dict[str, float]]] = [[], []]
        for number in range(rounds):
            for i in (number % 2, 1 - number % 2):
                progress(f"{kind}, round {number + 1}: {programs[i].name}")
                turns[i].append(turn(programs[i], work, plan))
        compare(kind, file.stat().st_size, bandwidth, turns)
    machine = f"{report.cpu_name()}, {threads} threads, which read {bandwidth / 1e9:.1f} GB/s"
    version = llama_cpp_version() or ""
    report.footer({"CPU": machine, "llama-cpp-python": version, "Model": f"hf://{REPO}"})
    return True
