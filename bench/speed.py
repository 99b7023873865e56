"""Times Tenon and its peers in short turns, so that a noisy spell falls on all of them."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

import cache
import report
from agree import TOLERANCE, relative_error
from inputs import Shape, label
from models import MODELS
from peers import ORT, Peer, save
from process import BenchError
from tenon import Tenon

TURN_MS = 400
MIN_RUNS = 3


@dataclass(frozen=True)
class Case:
    model: str
    shape: Shape


CASES = {
    f"{name}-{label(shape)}" if len(model.timed) > 1 else name: Case(name, shape)
    for name, model in MODELS.items()
    for shape in model.timed
}


@dataclass(frozen=True)
class Result:
    """One case at one thread count. Its tables are keyed by the runtime's name."""

    case: str
    threads: int
    runs: int
    errors: dict[str, float]
    turns: dict[str, list[dict[str, float]]]

    def median(self, runtime: str) -> float:
        return statistics.median(turn["median_ms"] for turn in self.turns[runtime])

    def ratio(self, peer: Peer) -> float:
        return self.median(Tenon.name) / self.median(peer.name)

    def spread(self) -> float:
        """Returns how far one runtime's slowest turn was above its fastest, at worst."""
        medians = [[turn["median_ms"] for turn in turns] for turns in self.turns.values()]
        return max(max(times) / min(times) for times in medians) - 1


def measure(
    name: str, runtimes: list[Tenon | Peer], threads: int, rounds: int, scratch: Path
) -> Result:
    """Checks every runtime's answer, then times them in rotation."""
    case = CASES[name]
    inputs = scratch / "in.npz"
    save(inputs, MODELS[case.model].interface.make(case.shape))
    job = (cache.timed_file(case.model), inputs, threads)

    want = ORT.run(*job)
    errors = {r.name: relative_error(r.run(*job), want) for r in runtimes if r is not ORT}
    for who, error in errors.items():
        if not error <= TOLERANCE:  # NaN fails too.
            raise BenchError(f"{who}'s answer is {error:.1e} away from {ORT.name}'s")

    runs = max(MIN_RUNS, round(TURN_MS / ORT.time(*job, 1)["median_ms"]))
    turns: dict[str, list[dict[str, float]]] = {runtime.name: [] for runtime in runtimes}
    for turn in range(rounds):
        first = turn % len(runtimes)
        for runtime in runtimes[first:] + runtimes[:first]:
            turns[runtime.name].append(runtime.time(*job, runs))
    return Result(name, threads, runs, errors, turns)


def speed(
    tenon: Tenon,
    peers: list[Peer],
    cases: list[str],
    thread_counts: list[int],
    rounds: int,
    json_file: Path | None,
    scratch: Path,
) -> bool:
    """Prints the table of times, and returns whether every case could be timed."""
    runtimes: list[Tenon | Peer] = [tenon, *peers]
    setting = report.setting(tenon, peers, [CASES[name].model for name in cases])
    report.header(
        "Case",
        "Threads",
        *(f"{runtime.name}, ms" for runtime in runtimes),
        *(f"Tenon / {peer.name}" for peer in peers),
        "Spread",
    )
    results, failures = [], []
    for name in cases:
        for threads in thread_counts:
            try:
                result = measure(name, runtimes, threads, rounds, scratch)
            except BenchError as failure:
                failures.append({"case": name, "threads": threads, "error": str(failure)})
                report.row(name, str(threads), f"FAIL: {failure}")
                continue
            results.append(result)
            report.row(
                name,
                str(threads),
                *(f"{result.median(runtime.name):.2f}" for runtime in runtimes),
                *(f"{result.ratio(peer):.2f}" for peer in peers),
                f"{result.spread():.0%}" if rounds > 1 else "",
            )

    means = {}
    if not failures:  # A mean over the survivors could flatter.
        means = {p.name: statistics.geometric_mean(r.ratio(p) for r in results) for p in peers}
        blanks = [""] * (1 + len(runtimes))
        report.row("Geometric mean", *blanks, *(f"{mean:.2f}" for mean in means.values()), "")
    print(f"\nTimes are medians over the turns ({rounds} each). A ratio below 1 favours Tenon.")
    print("Spread is the widest gap between two turns of one runtime: the machine's noise.")
    report.footer(setting)

    if json_file:
        rows = [asdict(r) | {"ratios": {p.name: r.ratio(p) for p in peers}} for r in results]
        record = {
            "setting": setting,
            "results": rows,
            "failures": failures,
            "geometric_means": means,
        }
        json_file.write_text(json.dumps(record, indent=2) + "\n")
    return not failures
