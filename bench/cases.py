"""What is timed. Each case is a series of runs, and one figure that is taken from their costs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from statistics import median

from inputs import Shape, label
from models import MODELS
from runtime import Costs

WARM_UP_RUNS = 3  # As many as `tenon bench` makes.
MIN_RUNS = 3
MAX_RUNS = 5000  # Each is an argument of a command.


@dataclass(frozen=True)
class Case(ABC):
    model: str

    @abstractmethod
    def series(self, runs: int) -> list[Shape]:
        """Returns the shape of each run, given how many runs fill a turn."""

    @abstractmethod
    def figure(self, costs: Costs) -> float:
        """Returns the case's milliseconds."""


@dataclass(frozen=True)
class Warm(Case):
    """A run at a shape that has run before."""

    shape: Shape

    def series(self, runs: int) -> list[Shape]:
        return [self.shape] * (WARM_UP_RUNS + min(max(runs, MIN_RUNS), MAX_RUNS))

    def figure(self, costs: Costs) -> float:
        return median(costs.runs_ms[WARM_UP_RUNS:])


class Token(Case):
    """One of 32 steps of a decoder after a prompt of 32 tokens, each at a new shape."""

    def series(self, runs: int) -> list[Shape]:
        return [(1, 32, 0), *((1, 1, past) for past in range(32, 64))]

    def figure(self, costs: Costs) -> float:
        return median(costs.runs_ms[1:])


class FirstAnswer(Case):
    """Starting the runtime, loading the model and running it once at 1x128."""

    def series(self, runs: int) -> list[Shape]:
        return [(1, 128)]

    def figure(self, costs: Costs) -> float:
        return costs.load_ms + costs.runs_ms[0]


class NewShape(Case):
    """How much longer the first run at a shape takes than later ones, once a larger has run."""

    EACH = 4

    def series(self, runs: int) -> list[Shape]:
        return [(1, 128), *((1, length) for length in range(9, 40, 2) for _ in range(self.EACH))]

    def figure(self, costs: Costs) -> float:
        times = costs.runs_ms
        firsts = range(1, len(times), self.EACH)
        return median(times[i] - median(times[i + 1 : i + self.EACH]) for i in firsts)


class WithoutAVX512(Warm):
    """A warm run with AVX-512 switched off, in turns with one that has it."""


class Idle(FirstAnswer):
    """The five seconds that follow a run."""


# These float32 cases make the geometric mean.
MAIN: dict[str, Case] = {
    f"{name}-{label(shape)}" if len(model.timed) > 1 else name: Warm(name, shape)
    for name, model in MODELS.items()
    for shape in model.timed
}
CASES = MAIN | {
    "minilm-int8": Warm("minilm-int8", (1, 128)),
    "one-node": Warm("one-node", (16,)),
    "gpt2-token": Token("gpt2"),
    "minilm-first-answer": FirstAnswer("minilm"),
    "minilm-new-shape": NewShape("minilm"),
    "bert-base-avx2": WithoutAVX512("bert-base", (1, 128)),
    "resnet50-avx2": WithoutAVX512("resnet50", (1, 224, 224)),
    "idle": Idle("minilm"),
}
