"""The table of times, its chart and its record."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

import chart
import report
from cases import CASES, MAIN
from measure import Result, measure
from peers import ORT, Peer
from process import BenchError
from runtime import Runtime
from tenon import Tenon


@dataclass(frozen=True)
class Options:
    peers: list[Peer]
    threads: list[int]
    rounds: int
    json: Path | None
    svg: Path | None


def cell(value: float | None, form: str = ".2f") -> str:
    return "" if value is None else format(value, form)


def print_result(result: Result, runtimes: list[Runtime], peak: float) -> None:
    report.row(
        result.case,
        str(result.threads),
        *(cell(result.median(r.name) if r.name in result.turns else None) for r in runtimes),
        *(cell(result.ratio(peer)) for peer in runtimes[1:]),
        cell(result.share(peak), ".0%"),
        cell(result.spread(), ".0%"),
    )


def print_notes(cases: list[str], rounds: int) -> None:
    print(f"\nTimes are medians over the turns ({rounds} each). A ratio below 1 favours Tenon.")
    print("Share of peak counts products by their plain definition, so Winograd can pass 100%.")
    print("Spread is the widest gap between two turns of one runtime: the machine's noise.")
    if others := [name for name in cases if name not in MAIN]:
        print("These cases are outside the geometric mean:")
        report.footer({name: str(CASES[name].__doc__) for name in others})


def draw(path: Path, results: list[Result], mean: float | None, setting: dict[str, str]) -> None:
    names = (f"{r.case}, {r.threads} thread{'s' * (r.threads > 1)}" for r in results)
    ratios = dict(zip(names, (r.ratio(ORT) for r in results), strict=True))
    ratios["geometric mean of float32 runs"] = mean
    title = f"Tenon's time over {ORT.name}'s (shorter is faster)"
    if not (bars := {name: ratio for name, ratio in ratios.items() if ratio}):
        raise BenchError(f"there is no ratio to {ORT.name} to draw")
    chart.write(path, title, f"{ORT.name} {setting[ORT.name]} on {setting['CPU']}", bars)


def speed(tenon: Tenon, cases: list[str], options: Options, scratch: Path) -> bool:
    """Prints the table of times, and returns whether every case could be timed."""
    peers = options.peers
    runtimes: list[Runtime] = [tenon, *peers]
    setting = report.setting(tenon, peers, [CASES[name].model for name in cases])
    peak = tenon.peak()
    setting["FMA peak"] = f"{peak:.0f} GFLOP/s on one core"
    report.header(
        "Case",
        "Threads",
        *(f"{runtime.name}, ms" for runtime in runtimes),
        *(f"Tenon / {peer.name}" for peer in peers),
        "Tenon's share of peak",
        "Spread",
    )
    results, failures = [], []
    for name in cases:
        for threads in options.threads:
            try:
                results.append(measure(name, runtimes, threads, options.rounds, scratch))
                print_result(results[-1], runtimes, peak)
            except BenchError as failure:
                failures.append({"case": name, "threads": threads, "error": str(failure)})
                report.row(name, str(threads), f"FAIL: {failure}")

    means = {}
    main = [result for result in results if result.case in MAIN]
    if main and not any(f["case"] in MAIN for f in failures):  # Survivors' mean could flatter.
        means = {p.name: geometric_mean(r.ratio(p) or 0 for r in main) for p in peers}
        blanks = [""] * (1 + len(runtimes))
        report.row("Geometric mean", *blanks, *map(cell, means.values()), "", "")
    print_notes(cases, options.rounds)
    report.footer(setting)

    if options.json:
        rows = [
            asdict(r) | {"ratios": {p.name: r.ratio(p) for p in peers}, "share": r.share(peak)}
            for r in results
        ]
        record = {"setting": setting, "results": rows, "failures": failures, "means": means}
        options.json.write_text(json.dumps(record, indent=2) + "\n")
    if options.svg:
        draw(options.svg, results, means.get(ORT.name), setting)
    return not failures
