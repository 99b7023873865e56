"""The tables of times and the other figures, with their chart and their record."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean

import accuracy
import alone
import chart
import page
import report
import targets
from cases import CASES, MAIN, AtInt8, Idle, Small, WithoutAVX512
from measure import Result, Trial
from peers import OPENVINO, ORT
from process import BenchError, progress
from runtime import Runtime
from targets import Figure
from tenon import Tenon

# What is measured once, at the most threads, and is no time.
CHECKS = {"memory": alone.memory, "cosine": accuracy.cosine, "perplexity": accuracy.perplexity}


@dataclass(frozen=True)
class Options:
    peers: list[Runtime]
    threads: list[int]
    rounds: int
    json: Path | None
    page: Path | None


def cell(value: float | None, form: str = ".2f") -> str:
    return "" if value is None else format(value, form)


def time_cell(ms: float, unit: str) -> str:
    return cell(1000 * ms, ".1f") if unit == "µs" else cell(ms, ".4f" if abs(ms) < 0.1 else ".2f")


@dataclass
class Session:
    """One run of the benchmark. A case that fails is noted, and the rest go on."""

    tenon: Tenon
    options: Options
    scratch: Path
    results: list[Result] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except BenchError as failure:
            self.failed.append(name)
            progress(f"FAIL: {name}: {failure}")

    def print_times(self, cases: list[str], unit: str, peak: float | None = None) -> None:
        """Prints a table of times. With one core's peak in GFLOP/s, it has Tenon's share of it."""
        with_float32 = bool(MAIN.keys() & cases)
        peers = [r for r in self.options.peers if with_float32 or r.name != OPENVINO.name]
        runtimes: list[Runtime] = [self.tenon, *peers]
        report.header(
            "Case",
            "Threads",
            *(f"{runtime.name}, {unit}" for runtime in runtimes),
            *(f"Tenon / {peer.name}" for peer in peers),
            *(["Tenon's share of peak"] if peak else []),
            *(["Middle half of the turns"] if peers else []),
        )
        for name in cases:
            rivals = [r for r in runtimes if name in MAIN or r.name != OPENVINO.name]
            with self.attempt(name):
                trial = Trial(name, self.scratch)
                for threads in self.options.threads:
                    self.results.append(r := trial.measure(rivals, threads, self.options.rounds))
                    report.row(
                        name,
                        str(threads),
                        *(
                            time_cell(r.median(x.name), unit) if x in rivals else ""
                            for x in runtimes
                        ),
                        *(cell(r.ratio(peer)) for peer in peers),
                        *([cell(r.share(peak), ".0%")] if peak else []),
                        *(r.middle_half(peer) for peer in peers[:1]),
                    )
        if with_float32 and not MAIN.keys() & self.failed:  # The survivors' mean could flatter.
            main = [r for r in self.results if r.case in MAIN]
            means = (cell(geometric_mean(r.ratio(p) or 0 for r in main), ".3f") for p in peers)
            report.row("Geometric mean of float32", *[""] * (1 + len(runtimes)), *means)

    def figures_of(self, name: str) -> list[Figure]:
        """Measures a case or a check that has no row in a table."""
        tenon, options, case = self.tenon, self.options, CASES.get(name)
        if isinstance(case, AtInt8):
            trial = Trial(name, self.scratch)
            return [alone.at_int8(tenon, trial, n, options.rounds) for n in options.threads]
        if isinstance(case, WithoutAVX512):
            wide = targets.uses_avx512(tenon)
            return [alone.avx2_share(tenon, name, options.rounds, self.scratch)] if wide else []
        if isinstance(case, Idle):
            return [alone.idle(tenon, name, max(options.threads), self.scratch)]
        return CHECKS[name](tenon, max(options.threads), self.scratch)

    def print_figures(self, figures: list[Figure]) -> None:
        self.figures += figures
        for figure in figures:
            print(f"- {figure.title}: {figure.beside_limit()}", flush=True)

    def print_all(self, names: list[str], setting: dict[str, str]) -> None:
        lone = AtInt8 | Idle | WithoutAVX512
        rest = [name for name in names if name in CHECKS or isinstance(CASES[name], lone)]
        small = [name for name in names if isinstance(CASES.get(name), Small)]
        peak = None
        if MAIN.keys() & names:
            peak = self.tenon.peak()
            setting["FMA peak"] = f"{peak:.0f} GFLOP/s on one core"
        if large := [name for name in names if name not in rest + small]:
            self.print_times(large, "ms", peak)
            print()
        if small:
            self.print_times(small, "µs")
            print()
        self.print_figures(targets.of_float32(self.tenon, self.results, self.failed))
        if each := sorted(targets.of_each_case(self.results), key=lambda figure: figure.value):
            print(f"- The worst case, {each[-1].title}: {each[-1].beside_limit()}")
        self.figures += each + targets.of_new_shapes(self.results)
        for name in rest:
            with self.attempt(name):
                self.print_figures(self.figures_of(name))
        report.footer(setting)


def draw(path: Path, results: list[Result], setting: dict[str, str]) -> None:
    bars = {r.title(): ratio for r in results if (ratio := r.ratio(ORT))}
    if not bars:
        raise BenchError(f"there is no ratio to {ORT.name} to draw")
    title = f"Tenon's time over {ORT.name}'s (shorter is faster)"
    chart.write(path, title, f"{ORT.name} {setting[ORT.name]} on {setting['CPU']}", bars)


def speed(tenon: Tenon, names: list[str], options: Options, scratch: Path) -> bool:
    """Prints the figures of some cases and checks, and returns whether all could be measured."""
    tier = "avx512" if targets.uses_avx512(tenon) else tenon.tier or "avx2"
    if options.page:
        page.split(options.page, tier)  # A wrong page should fail now, and not after the timing.
    models = [CASES[name].model for name in names if name in CASES]
    setting = report.setting([tenon, *options.peers], models)
    session = Session(tenon, options, scratch)
    with page.transcript() as printed:
        session.print_all(names, setting)
    targets.print_misses(session.figures)

    results, failed = session.results, session.failed
    if options.json:
        rows = [
            asdict(r) | {"ratios": {p.name: r.ratio(p) for p in options.peers}} for r in results
        ]
        figures = list(map(asdict, session.figures))
        record = {"setting": setting, "results": rows, "targets": figures, "failed": failed}
        options.json.write_text(json.dumps(record, indent=2) + "\n")
    if failed:
        progress(f"These failed: {', '.join(failed)}")
    elif options.page:
        draw(options.page.with_name(f"{options.page.stem}-{tier}.svg"), results, setting)
        page.update(options.page, tier, printed.getvalue())
    return not failed
