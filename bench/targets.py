"""The figures that Tenon is held to, each beside its limit."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import cache
import report
from cases import CASES, MAIN
from measure import Result, measure, save_inputs
from peers import ORT
from process import capture
from tenon import Tenon


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    limit: float
    form: str = "{:.2f}"
    at_least: bool = False

    def holds(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit


def print_misses(figures: list[Figure]) -> None:
    misses = [f for f in figures if not f.holds()]
    print(f"{len(figures) - len(misses)} of {len(figures)} targets hold.")
    for f in misses:
        print(f"Missed: {f.title} is {f.form.format(f.value)}, against {f.form.format(f.limit)}")


def uses_avx512(tenon: Tenon) -> bool:
    return tenon.tier == "avx512" or (not tenon.tier and report.has_avx512())


def of_errors(results: list[Result]) -> list[Figure]:
    errors = [r.errors[Tenon.name] for r in results if r.case in MAIN]
    return [Figure("Largest relative error", max(errors), 1e-4, "{:.0e}")] if errors else []


def of_times(tenon: Tenon, results: list[Result], failed: list[str]) -> list[Figure]:
    figures = []
    main = [r for r in results if r.case in MAIN]
    if (ratios := [x for r in main if (x := r.ratio(ORT))]) and not MAIN.keys() & failed:
        among = f"of {len(ratios)} float32 ratios to {ORT.name}"
        mean_limit = 0.8 if uses_avx512(tenon) else 0.9
        figures.append(Figure(f"Geometric mean {among}", geometric_mean(ratios), mean_limit))
        figures.append(Figure(f"Largest {among}", max(ratios), 1.1))
    for r in results:
        if r.is_difference():
            figures.append(Figure(r.title(), r.median(Tenon.name), 1, "{:.2f} ms"))
        elif r.case not in MAIN and (ratio := r.ratio(ORT)):
            figures.append(Figure(f"{r.title()}, over {ORT.name}", ratio, 1))
    return figures


def avx2_share(tenon: Tenon, name: str, rounds: int, scratch: Path) -> Figure:
    """Compares the share of its own peak that each width of vectors reaches, on one thread."""
    narrow = replace(tenon, tier="avx2", name="Tenon with AVX2")
    result = measure(name, [tenon, narrow], 1, rounds, scratch)
    wide, avx2 = (result.share(r.peak(), r.name) or 0 for r in (tenon, narrow))
    title = f"{name}, {avx2:.0%} of AVX2's peak, over {wide:.0%} of AVX-512's"
    return Figure(title, avx2 / wide, 0.9, at_least=True)


def idle(tenon: Tenon, name: str, threads: int, scratch: Path) -> Figure:
    case = CASES[name]
    (inputs,) = save_inputs(case, scratch).values()
    model = cache.timed_file(case.model)
    costs = json.loads(capture(tenon.executable, f"-threads={threads}", "-idle=5s", model, inputs))
    return Figure(f"{name}, share of a core", costs["idle_share"], 0.01, "{:.2%}")
