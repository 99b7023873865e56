"""Times runtimes in short turns, so that noise falls on all of them."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import cache
from agree import reference, relative_error
from cases import CASES, Case, NewShape, Warm
from inputs import Shape
from models import MODELS
from peers import ORT
from process import BenchError, script
from runtime import Job, Runtime, save_all
from tenon import Tenon

TURN_MS = 400
CHECKED_RUNS = 2  # A decoder's prompt and its first step.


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


def check(model: str, runtimes: list[Runtime], job: Job) -> dict[str, float]:
    """Returns each runtime's error, and fails if one is beyond its bound."""
    wanted = reference(model, job)
    errors: dict[str, float] = {}
    for runtime in (runtime for runtime in runtimes if runtime.name != ORT.name):
        for got, (want, bound) in zip(runtime.answer(job), wanted, strict=True):
            error = relative_error(got, want)
            errors[runtime.name] = max(error, errors.get(runtime.name, 0.0))
            if not error <= bound:  # NaN fails too.
                raise BenchError(f"{runtime.name}'s answer is {error:.1e} away from {ORT.name}'s")
    return errors


def save_inputs(case: Case, scratch: Path) -> dict[Shape, Path]:
    shapes = list(dict.fromkeys(case.series(0)))
    paths = save_all(scratch, map(MODELS[case.model].interface.make, shapes))
    return dict(zip(shapes, paths, strict=True))


def measure(name: str, runtimes: list[Runtime], threads: int, rounds: int, scratch: Path) -> Result:
    """Checks every runtime's answer, then times them in rotation."""
    case = CASES[name]
    paths = save_inputs(case, scratch)
    job = Job(cache.timed_file(case.model), list(paths.values())[:CHECKED_RUNS], threads)
    errors = check(case.model, runtimes, job)
    flops, runs = None, 0
    if isinstance(case, Warm):
        runs = round(TURN_MS / runtimes[0].time(replace(job, inputs=job.inputs * 2)).runs_ms[-1])
        if not MODELS[case.model].original:
            flops = int(script("flops.py", job.model, job.inputs[0])) or None

    job = replace(job, inputs=[paths[shape] for shape in case.series(runs)])
    turns: dict[str, list[float]] = {runtime.name: [] for runtime in runtimes}
    for turn in range(rounds):
        first = turn % len(runtimes)
        for runtime in runtimes[first:] + runtimes[:first]:
            turns[runtime.name].append(case.figure(runtime.time(job)))
    return Result(name, threads, flops, errors, turns)
