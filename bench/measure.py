"""Times runtimes in short turns, and compares turns that are neighbours in time.

A shared core changes speed by half from one second to the next, as another machine's work comes
and goes. Turns a tenth of a second apart mostly meet the same speed.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import cache
from agree import THREADS, reference, relative_error
from cases import CASES, MAIN, Case, NewShape, Small, Warm, WithoutAVX512
from inputs import Shape
from models import MODELS
from peers import ORT
from process import BenchError, script
from runtime import Costs, Job, Runtime, save_all
from tenon import Tenon

TURN_MS, SMALL_TURN_MS = 100, 25
ROUND_MS, SMALL_ROUND_MS = 1200, 300  # Of each runtime's turns.
MIN_TURNS = 4
WARM_UP_RUNS = 3  # As many as `tenon bench` makes.
CHECKED_RUNS = 2  # A decoder's prompt and its first step.
ROUNDED_TOLERANCE = 0.2  # At a precision. Vectors so far apart have a cosine of 0.98.


@dataclass(frozen=True)
class Result:
    """One case at one thread count. Its tables are keyed by the runtime's name."""

    case: str
    threads: int
    flops: int | None
    errors: dict[str, float]
    turns: dict[str, list[float]]

    def title(self) -> str:
        return f"{self.case}, {self.threads} thread{'s' * (self.threads > 1)}"

    def median(self, runtime: str) -> float:
        return median(self.turns[runtime])

    def is_difference(self) -> bool:
        """Reports whether the figure is a difference of times, which has no ratio."""
        return isinstance(CASES[self.case], NewShape)

    def ratios(self, runtime: str, peer: str, allowance_ms: float = 0) -> list[float]:
        """Returns each of a runtime's turns over the peer's turn beside it."""
        pairs = zip(self.turns[runtime], self.turns[peer], strict=True)
        return [ours / (theirs + allowance_ms) for ours, theirs in pairs]

    def ratio(self, peer: Runtime, allowance_ms: float = 0) -> float | None:
        if peer.name not in self.turns or self.is_difference():
            return None
        return median(self.ratios(Tenon.name, peer.name, allowance_ms))

    def share(self, peak: float, runtime: str = Tenon.name) -> float | None:
        """Returns a runtime's share of its threads' peak, given one core's in GFLOP/s."""
        return self.flops and self.flops / (self.median(runtime) * 1e6 * peak * self.threads)

    def middle_half(self, peer: Runtime) -> str:
        """Returns the quartiles of the ratios to a peer."""
        if not self.ratio(peer) or len(self.turns[peer.name]) == 1:
            return ""
        low, _, high = quantiles(self.ratios(Tenon.name, peer.name), method="inclusive")
        return f"{low:.2f} to {high:.2f}"


def save_inputs(case: Case, scratch: Path) -> dict[Shape, Path]:
    shapes = list(dict.fromkeys(case.series(0)))
    paths = save_all(scratch, map(MODELS[case.model].interface.make, shapes))
    return dict(zip(shapes, paths, strict=True))


class Trial:
    """A case with what its thread counts share: the inputs' files and the right answers."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.name, self.case = name, CASES[name]
        self.paths = save_inputs(self.case, scratch)
        checked = list(self.paths.values())[
            : None if isinstance(self.case, Small) else CHECKED_RUNS
        ]
        self.job = Job(cache.timed_file(self.case.model), checked, THREADS)
        self.wanted = reference(self.case.model, self.job)
        self.flops = None
        if name in MAIN or isinstance(self.case, WithoutAVX512):
            self.flops = int(script("flops.py", self.job.model, checked[0]))

    def error(self, runtime: Runtime, threads: int) -> float:
        """Returns a runtime's largest error, and fails if one is beyond its bound."""
        errors = []
        answers = runtime.answer(replace(self.job, threads=threads))
        rounds = isinstance(runtime, Tenon) and runtime.precision
        for got, (want, bound) in zip(answers, self.wanted, strict=True):
            errors.append(error := relative_error(got, want))
            if not error <= (ROUNDED_TOLERANCE if rounds else bound):  # NaN fails too.
                raise BenchError(f"{runtime.name}'s answer is {error:.1e} away from {ORT.name}'s")
        return max(errors)

    def turn(self, runs: int, threads: int) -> Job:
        inputs = [self.paths[shape] for shape in self.case.series(runs)]
        return replace(self.job, inputs=inputs, threads=threads)

    def pace(self, runtime: Runtime, threads: int) -> tuple[Job, int]:
        """Returns a warm case's turn, and how many of them make a round."""
        if isinstance(self.case, Small):
            each = self.case.figure(runtime.time(self.turn(200, threads)))
            turn_ms, round_ms = SMALL_TURN_MS, SMALL_ROUND_MS
        else:
            each = runtime.time(self.turn(2, threads)).runs_ms[-1]
            turn_ms, round_ms = TURN_MS, ROUND_MS
        turns = max(MIN_TURNS, round(round_ms / max(2 * each, turn_ms)))
        return self.turn(round(turn_ms / each), threads), turns

    def measure(self, runtimes: list[Runtime], threads: int, rounds: int) -> Result:
        """Checks every runtime's answer, then times them. Each round starts new processes."""
        errors = {r.name: self.error(r, threads) for r in runtimes if r.name != ORT.name}
        warm = isinstance(self.case, Warm | Small)
        job, count = self.pace(runtimes[0], threads) if warm else (self.turn(0, threads), 1)
        turns: dict[str, list[float]] = {runtime.name: [] for runtime in runtimes}
        for number in range(rounds):
            with ExitStack() as processes:
                takers = [
                    (r.name, warmed(r, job, processes) if warm else partial(r.time, job))
                    for r in runtimes
                ]
                for turn in range(number * count, (number + 1) * count):
                    first = turn % len(takers)
                    for name, take_turn in takers[first:] + takers[:first]:
                        turns[name].append(self.case.figure(take_turn()))
        return Result(self.name, threads, self.flops, errors, turns)


def warmed(runtime: Runtime, job: Job, processes: ExitStack) -> Callable[[], Costs]:
    take_turn = processes.enter_context(runtime.turns(job))
    for _ in range(0, WARM_UP_RUNS, len(job.inputs)):
        take_turn()
    return take_turn
