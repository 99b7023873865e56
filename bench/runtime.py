"""What the benchmark asks of every runtime: to run one loaded model on a series of inputs."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from inputs import Tensors
from process import Command, capture, line_by_line

Mode = Literal["once", "save", "again"]


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: list[Path]  # A file may come many times.
    threads: int


@dataclass(frozen=True)
class Costs:
    load_ms: float
    runs_ms: list[float]
    rpcs: list[int] = field(default_factory=list)  # Only Tenon makes any.


class Runtime(ABC):
    name: str
    package: str

    @abstractmethod
    def command(self, job: Job, mode: Mode) -> Command:
        """Returns one that does what replay/main.go describes."""

    @abstractmethod
    def version(self) -> str: ...

    def time(self, job: Job) -> Costs:
        return Costs(**json.loads(capture(*self.command(job, "once"))))

    @contextmanager
    def turns(self, job: Job) -> Iterator[Callable[[], Costs]]:
        """Gives a function that does the job again, in the same process. Call it at once."""
        with line_by_line(*self.command(job, "again")) as next_line:
            yield lambda: Costs(**json.loads(next_line()))

    def answer(self, job: Job) -> list[Tensors]:
        capture(*self.command(job, "save"))
        return [load(self.outputs_file(path)) for path in job.inputs]

    def outputs_file(self, inputs: Path) -> Path:
        return inputs.with_suffix(f".{self.package}.npz")


def load(path: Path) -> Tensors:
    with np.load(path) as archive:
        return dict(archive)


def save(path: Path, tensors: Tensors) -> None:
    np.savez(path, allow_pickle=False, **tensors)


def save_all(folder: Path, feeds: Iterable[Tensors]) -> list[Path]:
    paths = []
    for number, feed in enumerate(feeds):
        paths.append(folder / f"{number}.npz")
        save(paths[-1], feed)
    return paths
