"""The figures that Tenon is held to, each beside its limit."""

import json
from dataclasses import dataclass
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


def print_table(figures: list[Figure]) -> None:
    report.header("Target", "Measured", "Limit", "Holds")
    for f in figures:
        limit = ("at least " if f.at_least else "at most ") + f.form.format(f.limit)
        report.row(f.title, f.form.format(f.value), limit, "yes" if f.holds() else "NO")


def uses_avx512(tenon: Tenon) -> bool:
    return tenon.tier == "avx512" or (not tenon.tier and report.has_avx512())


def of_times(tenon: Tenon, results: list[Result], failed: list[str]) -> list[Figure]:
    figures = []
    main = [r for r in results if r.case in MAIN]
    if (ratios := [x for r in main if (x := r.ratio(ORT))]) and not MAIN.keys() & failed:
        among = f"of {len(ratios)} float32 ratios to {ORT.name}"
        figures += [
            Figure(
                f"Geometric mean {among}",
                geometric_mean(ratios),
                0.8 if uses_avx512(tenon) else 0.9,
            ),
            Figure(f"Largest {among}", max(ratios), 1.1),
            Figure(
                "Largest relative error", max(r.errors[Tenon.name] for r in main), 1e-4, "{:.0e}"
            ),
        ]
    for r in results:
        if r.is_difference():
            figures.append(Figure(r.title(), r.median(Tenon.name), 1, "{:.2f} ms"))
        elif r.case not in MAIN and (ratio := r.ratio(ORT)):
            figures.append(Figure(f"{r.title()}, over {ORT.name}", ratio, 1))
    return figures


class Narrowed(Tenon):
    name = "Tenon with AVX2"


def avx2_share(tenon: Tenon, name: str, rounds: int, scratch: Path) -> Figure:
    """Compares the share of its own peak that each width of vectors reaches, on one thread."""
    narrow = Narrowed(tenon.executable, "avx2")
    result = measure(name, [tenon, narrow], 1, rounds, scratch)
    wide, avx2 = (result.share(r.peak(), r.name) or 0 for r in (tenon, narrow))
    title = f"{name}: {avx2:.0%} of AVX2's peak, over {wide:.0%} of AVX-512's"
    return Figure(title, avx2 / wide, 0.9, at_least=True)


def idle(tenon: Tenon, name: str, threads: int, scratch: Path) -> Figure:
    case = CASES[name]
    (inputs,) = save_inputs(case, scratch).values()
    model = cache.timed_file(case.model)
    costs = json.loads(capture(tenon.executable, f"-threads={threads}", "-idle=5s", model, inputs))
    return Figure(f"{name}: share of a core", costs["idle_share"], 0.01, "{:.2%}")
