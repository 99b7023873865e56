"""Tenon, driven through its command line."""

import json
from dataclasses import dataclass
from pathlib import Path

from inputs import Tensors
from peers import load
from process import BENCH, BenchError, capture


@dataclass(frozen=True)
class Tenon:
    executable: Path
    tier: str | None
    name = "Tenon"

    def run(self, model: Path, inputs: Path, threads: int) -> Tensors:
        outputs = inputs.with_suffix(".tenon.npz")
        outputs.unlink(missing_ok=True)
        self._command("run", model, inputs, threads, "-o", outputs)
        return load(outputs)

    def time(self, model: Path, inputs: Path, threads: int, runs: int) -> dict[str, float]:
        printed = self._command("bench", model, inputs, threads, "--runs", str(runs), "--json")
        return dict(json.loads(printed))

    def _command(
        self, verb: str, model: Path, inputs: Path, threads: int, *flags: str | Path
    ) -> str:
        if self.tier:
            flags += ("--option", f"tier={self.tier}")
        command = (self.executable, verb, model, "-i", inputs, "--threads", str(threads), *flags)
        # Away from any config.toml, which could change the device.
        return capture(*command, cwd=inputs.parent)


def build(folder: Path, tier: str | None) -> Tenon:
    """Builds the checkout's tenon command into folder."""
    executable = folder / "tenon"
    capture("go", "build", "-o", executable, "./cmd/tenon", cwd=BENCH.parent)
    return Tenon(executable, tier)


def version() -> str:
    try:
        return capture("git", "describe", "--always", "--dirty", cwd=BENCH).strip()
    except BenchError:
        return "(unknown revision)"
