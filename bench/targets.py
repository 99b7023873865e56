"""The figures that Tenon is held to, each beside its limit."""

from dataclasses import dataclass
from statistics import geometric_mean

import report
from cases import MAIN
from measure import Result
from peers import ORT
from tenon import Tenon

LARGEST_ERROR = 1e-4
MEAN_WITH_AVX2, MEAN_WITH_AVX512 = 0.75, 0.67  # Of the float32 ratios to ONNX Runtime.
ALLOWANCE_MS = 0.015  # Over ONNX Runtime's time, for the trip to a device in another process.
NEW_SHAPE_MS = 1
INT8_WITH_AVX2, INT8_WITH_VNNI = 0.70, 0.45  # Over Tenon's own time in float32.
MEAN_COSINE, WORST_COSINE = 0.995, 0.98  # Of vectors at int8 with those in float32.
PERPLEXITY = 1.01  # Over llama.cpp's.
MEMORY_PER_WEIGHT, MEMORY_MIB = 1.25, 80
AVX2_SHARE = 0.9  # Its share of its own peak, over AVX-512's.
IDLE_SHARE = 0.01


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    limit: float
    form: str = "{:.2f}"
    at_least: bool = False

    def holds(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit

    def beside_limit(self) -> str:
        value, limit = self.form.format(self.value), self.form.format(self.limit)
        return f"{value}, against at {'least' if self.at_least else 'most'} {limit}"


def print_misses(figures: list[Figure]) -> None:
    misses = [f for f in figures if not f.holds()]
    print(f"{len(figures) - len(misses)} of {len(figures)} targets hold.")
    for f in misses:
        print(f"Missed: {f.title} is {f.beside_limit()}")


def uses_avx512(tenon: Tenon) -> bool:
    return tenon.tier.startswith("avx512") if tenon.tier else report.has_avx512()


def int8_limit(tenon: Tenon) -> float:
    with_avx512 = uses_avx512(tenon) and report.has_flag("avx512_vnni")
    without = "vnni" in tenon.tier if tenon.tier else report.has_flag("avx_vnni")
    return INT8_WITH_VNNI if with_avx512 or without else INT8_WITH_AVX2


def of_float32(tenon: Tenon, results: list[Result], failed: list[str]) -> list[Figure]:
    figures, main = [], [r for r in results if r.case in MAIN]
    if errors := [r.errors[Tenon.name] for r in main]:
        figures.append(Figure("Largest relative error", max(errors), LARGEST_ERROR, "{:.0e}"))
    if (ratios := [x for r in main if (x := r.ratio(ORT))]) and not MAIN.keys() & failed:
        title = f"Geometric mean of {len(ratios)} float32 ratios to {ORT.name}"
        limit = MEAN_WITH_AVX512 if uses_avx512(tenon) else MEAN_WITH_AVX2
        figures.append(Figure(title, geometric_mean(ratios), limit, "{:.3f}"))
    return figures


def of_each_case(results: list[Result]) -> list[Figure]:
    """Holds each time to ONNX Runtime's and the allowance."""
    return [
        Figure(f"{r.title()}, over {ORT.name}'s time plus {1000 * ALLOWANCE_MS:.0f} µs", ratio, 1)
        for r in results
        if (ratio := r.ratio(ORT, ALLOWANCE_MS))
    ]


def of_new_shapes(results: list[Result]) -> list[Figure]:
    differences = (r for r in results if r.is_difference())
    return [Figure(r.title(), r.median(Tenon.name), NEW_SHAPE_MS, "{:.2f} ms") for r in differences]
