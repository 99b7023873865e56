"""The table of times, with its chart and its record."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

import chart
import page
import report
import targets
from cases import CASES, MAIN, Idle, WithoutAVX512
from measure import Result, measure
from peers import OPENVINO, ORT
from process import BenchError
from runtime import Runtime
from tenon import Tenon


@dataclass(frozen=True)
class Options:
    peers: list[Runtime]
    threads: list[int]
    rounds: int
    json: Path | None
    page: Path | None


def cell(value: float | None, form: str = ".2f") -> str:
    return "" if value is None else format(value, form)


def milliseconds(value: float) -> str:
    return cell(value, ".4f" if abs(value) < 0.1 else ".2f")


def print_result(result: Result, runtimes: list[Runtime], peak: float) -> None:
    report.row(
        result.case,
        str(result.threads),
        *(milliseconds(result.median(r.name)) if r.name in result.turns else "" for r in runtimes),
        *(cell(result.ratio(peer)) for peer in runtimes[1:]),
        cell(result.share(peak), ".0%"),
        cell(result.spread(), ".0%"),
    )


def print_times(
    tenon: Tenon, cases: list[str], options: Options, peak: float, scratch: Path
) -> tuple[list[Result], list[str]]:
    """Prints the table of times, and returns its results and the cases that failed."""
    runtimes: list[Runtime] = [tenon, *options.peers]
    report.header(
        "Case",
        "Threads",
        *(f"{runtime.name}, ms" for runtime in runtimes),
        *(f"Tenon / {peer.name}" for peer in options.peers),
        "Tenon's share of peak",
        "Spread",
    )
    results, failed = [], []
    for name in cases:
        rivals = [r for r in runtimes if name in MAIN or r.name != OPENVINO.name]
        for threads in options.threads:
            try:
                results.append(measure(name, rivals, threads, options.rounds, scratch))
                print_result(results[-1], runtimes, peak)
            except BenchError as failure:
                failed.append(name)
                report.row(name, str(threads), f"FAIL: {failure}")
    main = [result for result in results if result.case in MAIN]
    if main and not MAIN.keys() & failed:  # The survivors' mean could flatter.
        means = (geometric_mean(r.ratio(peer) or 0 for r in main) for peer in options.peers)
        report.row(
            "Geometric mean of float32",
            *[""] * (1 + len(runtimes)),
            *(cell(m, ".3f") for m in means),
        )
    return results, failed


def draw(path: Path, results: list[Result], setting: dict[str, str]) -> None:
    bars = {r.title(): ratio for r in results if (ratio := r.ratio(ORT))}
    if not bars:
        raise BenchError(f"there is no ratio to {ORT.name} to draw")
    title = f"Tenon's time over {ORT.name}'s (shorter is faster)"
    chart.write(path, title, f"{ORT.name} {setting[ORT.name]} on {setting['CPU']}", bars)


def speed(tenon: Tenon, cases: list[str], options: Options, scratch: Path) -> bool:
    """Prints the figures, and returns whether every case could be measured."""
    tier = "avx512" if targets.uses_avx512(tenon) else tenon.tier or "avx2"
    if options.page:
        page.split(options.page, tier)  # A wrong page should fail now, and not after the timing.
    setting = report.setting([tenon, *options.peers], [CASES[name].model for name in cases])
    peak = tenon.peak()
    setting["FMA peak"] = f"{peak:.0f} GFLOP/s on one core"
    timed = [name for name in cases if not isinstance(CASES[name], Idle | WithoutAVX512)]
    with page.transcript() as printed:
        results, failed = print_times(tenon, timed, options, peak, scratch) if timed else ([], [])
        figures = targets.of_errors(results)
        for name in cases:
            if isinstance(CASES[name], WithoutAVX512) and targets.uses_avx512(tenon):
                figures.append(targets.avx2_share(tenon, name, options.rounds, scratch))
            elif isinstance(CASES[name], Idle):
                figures.append(targets.idle(tenon, name, max(options.threads), scratch))
        report.footer({f.title: f.form.format(f.value) for f in figures} | setting)
    figures += targets.of_times(tenon, results, failed)
    targets.print_misses(figures)

    if options.json:
        rows = [
            asdict(r) | {"ratios": {p.name: r.ratio(p) for p in options.peers}} for r in results
        ]
        record = {"setting": setting, "results": rows, "targets": list(map(asdict, figures))}
        options.json.write_text(json.dumps(record | {"failed": failed}, indent=2) + "\n")
    if options.page and not failed:
        draw(options.page.with_name(f"{options.page.stem}-{tier}.svg"), results, setting)
        page.update(options.page, tier, printed.getvalue())
    return not failed
