"""Times runtimes in short turns, so that noise falls on all of them."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import cache
from agree import THREADS, reference, relative_error
from cases import CASES, MAIN, Case, NewShape, Small, Warm, WithoutAVX512
from inputs import Shape
from models import MODELS
from peers import ORT
from process import BenchError, script
from runtime import Job, Runtime, save_all
from tenon import Tenon

TURN_MS, SMALL_TURN_MS = 400, 200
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

    def ratio(self, peer: Runtime) -> float | None:
        if peer.name not in self.turns or self.is_difference():
            return None
        return self.median(Tenon.name) / self.median(peer.name)

    def share(self, peak: float, runtime: str = Tenon.name) -> float | None:
        """Returns a runtime's share of its threads' peak, given one core's in GFLOP/s."""
        return self.flops and self.flops / (self.median(runtime) * 1e6 * peak * self.threads)

    def spread(self) -> float | None:
        """Returns how far one runtime's slowest turn was above its fastest, at worst."""
        if self.is_difference() or len(self.turns[Tenon.name]) == 1:
            return None
        return max(max(times) / min(times) for times in self.turns.values()) - 1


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

    def runs_in_a_turn(self, runtime: Runtime, threads: int) -> int:
        if isinstance(self.case, Warm):
            twice = replace(self.job, inputs=self.job.inputs * 2, threads=threads)
            return round(TURN_MS / runtime.time(twice).runs_ms[-1])
        if isinstance(self.case, Small):
            return round(SMALL_TURN_MS / self.case.figure(runtime.time(self.turn(0, threads))))
        return 0

    def measure(self, runtimes: list[Runtime], threads: int, rounds: int) -> Result:
        """Checks every runtime's answer, then times them in rotation."""
        errors = {r.name: self.error(r, threads) for r in runtimes if r.name != ORT.name}
        job = self.turn(self.runs_in_a_turn(runtimes[0], threads), threads)
        turns: dict[str, list[float]] = {runtime.name: [] for runtime in runtimes}
        for turn in range(rounds):
            first = turn % len(runtimes)
            for runtime in runtimes[first:] + runtimes[:first]:
                turns[runtime.name].append(self.case.figure(runtime.time(job)))
        return Result(self.name, threads, self.flops, errors, turns)
