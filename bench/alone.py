"""The figures that compare Tenon only with itself: its tiers, its precisions and its footprint."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median

import cache
import generate
import targets
from cases import CASES
from measure import Trial, save_inputs
from process import BENCH, BenchError, capture
from targets import Figure
from tenon import Tenon


def avx2_share(tenon: Tenon, name: str, rounds: int, scratch: Path) -> Figure:
    """Compares the share of its own peak that each width of vectors reaches, on one thread."""
    narrow = replace(tenon, tier="avx2", name="Tenon with AVX2")
    result = Trial(name, scratch).measure([tenon, narrow], 1, rounds)
    wide, avx2 = (result.share(r.peak(), r.name) or 0 for r in (tenon, narrow))
    title = f"{name}, {avx2:.0%} of AVX2's peak, over {wide:.0%} of AVX-512's"
    return Figure(title, avx2 / wide, targets.AVX2_SHARE, at_least=True)


def at_int8(tenon: Tenon, trial: Trial, threads: int, rounds: int) -> Figure:
    rounded = replace(tenon, precision="int8", name="Tenon at int8")
    result = trial.measure([tenon, rounded], threads, rounds)
    fast, exact = result.median(rounded.name), result.median(tenon.name)
    title = f"{result.title()}, {fast:.1f} ms over float32's {exact:.1f} ms"
    return Figure(title, median(result.ratios(rounded.name, tenon.name)), targets.int8_limit(tenon))


def idle(tenon: Tenon, name: str, threads: int, scratch: Path) -> Figure:
    case = CASES[name]
    (inputs,) = save_inputs(case, scratch).values()
    model = cache.timed_file(case.model)
    costs = json.loads(capture(tenon.executable, f"-threads={threads}", "-idle=5s", model, inputs))
    return Figure(f"{name}, share of a core", costs["idle_share"], targets.IDLE_SHARE, "{:.2%}")


def memory(_tenon: Tenon, _threads: int, scratch: Path) -> list[Figure]:
    """Runs three cases of BenchmarkFirstAnswer, each in a new process, at the default settings."""
    if sys.platform != "linux":
        raise BenchError("measuring memory needs Linux's /proc")
    cache.folder("bert-base")
    generate.gguf_file("Q4_0")
    executable, models = scratch / "host.test", f"TENON_BENCH_MODELS={cache.ROOT / 'models'}"
    capture("go", "test", "-c", "-vet=off", "-o", executable, "./host", cwd=BENCH.parent)
    figures = []
    for name in ("bert-base", "smollm2-safetensors", "smollm2-gguf"):
        flags = "-test.run=^$", f"-test.bench=FirstAnswer/^{name}$", "-test.benchtime=1x"
        printed = capture("env", models, executable, *flags, cwd=BENCH.parent / "host")
        mib = {unit: float(x) for x, unit in re.findall(r"([\d.]+) MiB-(\w+)", printed)}
        limit = targets.MEMORY_PER_WEIGHT * mib["weights"] + targets.MEMORY_MIB
        title = f"Peak memory of {name}, with {mib['weights']:.0f} MiB of weights"
        figures.append(Figure(title, mib["peak"], limit, "{:.0f} MiB"))
    return figures
