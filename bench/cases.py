"""What is timed. Each case is a series of runs, and one figure that is taken from their costs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from statistics import median

from inputs import Shape, label
from models import MODELS
from runtime import Costs

MIN_SMALL_RUNS = 32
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
        return [self.shape] * min(max(runs, 2), MAX_RUNS)

    def figure(self, costs: Costs) -> float:
        return median(costs.runs_ms[1:])  # The first wakes the threads, and finds cold caches.


@dataclass(frozen=True)
class Small(Case):
    """A warm run of microseconds.

    The runs go round several inputs, so that the CPU cannot learn one input's branches. A model
    that carries state from run to run takes its first state from the input `first`.
    """

    shapes: list[Shape]
    first: Shape | None = None

    def series(self, runs: int) -> list[Shape]:
        rounds = min(max(runs, MIN_SMALL_RUNS), MAX_RUNS) // len(self.shapes)
        return ([self.first] if self.first else []) + self.shapes * rounds

    def figure(self, costs: Costs) -> float:
        return median(costs.runs_ms[len(costs.runs_ms) // 4 :])  # Caches settle first.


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


class AtInt8(Warm):
    """A warm run at `--precision int8`, in turns with one in float32."""


class Idle(FirstAnswer):
    """The five seconds that follow a run."""


def rows(model: str, count: int) -> Small:
    """Returns the case of a table's model, for 16 different batches of so many rows."""
    return Small(model, [(count, draw) for draw in range(16)])


# These float32 cases make the geometric mean.
MAIN: dict[str, Case] = {
    f"{name}-{label(shape)}" if len(model.timed) > 1 else name: Warm(name, shape)
    for name, model in MODELS.items()
    for shape in model.timed
}
CASES = MAIN | {
    "minilm-int8": Warm("minilm-int8", (1, 128)),
    "gpt2-token": Token("gpt2"),
    "minilm-first-answer": FirstAnswer("minilm"),
    "minilm-new-shape": NewShape("minilm"),
    "one-node": Small("one-node", [(16,)]),
    "sklearn-linear-1": rows("sklearn-linear", 1),
    "sklearn-linear-200": rows("sklearn-linear", 200),
    "sklearn-matrix-200": rows("sklearn-matrix", 200),
    "sklearn-boosted-1": rows("sklearn-boosted", 1),
    "sklearn-boosted-200": rows("sklearn-boosted", 200),
    "lstm-128": Small("lstm-128", [(50, 1)]),
    "gru-128": Small("gru-128", [(50, 1)]),
    "lstm-tagger": Small("lstm", [(1, 23)]),
    "loop": Small("loop", [(1, 16)]),
    "silero-vad": Small("silero-vad", [(1, n) for n in range(1, 17)], first=(1, 0)),
    "minilm-at-int8": AtInt8("minilm", (1, 128)),
    "bert-base-at-int8": AtInt8("bert-base", (1, 128)),
    "bert-base-avx2": WithoutAVX512("bert-base", (1, 128)),
    "resnet50-avx2": WithoutAVX512("resnet50", (1, 224, 224)),
    "idle": Idle("minilm"),
}
GROUPS = {
    "float32": list(MAIN),
    "small": [name for name, case in CASES.items() if isinstance(case, Small)],
}
