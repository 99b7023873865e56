"""Tenon, driven through replay/main.go."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from process import BENCH, BenchError, Command, capture
from runtime import Job, Mode, Runtime


@dataclass(frozen=True)
class Tenon(Runtime):
    executable: Path
    tier: str | None
    commit: str
    name: str = "Tenon"
    precision: str | None = None
    package = "tenon"

    def command(self, job: Job, mode: Mode) -> Command:
        flags = [f"-threads={job.threads}", f"-tier={self.tier or ''}"]
        flags += [f"-precision={self.precision}"] if self.precision else []
        flags += [f"-{mode}"] if mode != "once" else []
        return [self.executable, *flags, job.model, *job.inputs]

    def version(self) -> str:
        return self.commit + (f", held to the {self.tier} tier" if self.tier else "")

    def peak(self) -> float:
        """Measures one core's GFLOP/s with nothing but fused multiply-adds, in the tier in use."""
        pattern = f"^BenchmarkPeak$/{self.tier or ''}"
        command = ("go", "test", "./devices/cpu", "-run=^$", f"-bench={pattern}", "-benchtime=.3s")
        rates = re.findall(r"([\d.]+) GFLOP/s", capture(*command, "-count=5", cwd=BENCH.parent))
        if not rates:
            raise BenchError(f"this CPU has no tier {self.tier}")
        return max(map(float, rates))


def build(folder: Path, tier: str | None) -> Tenon:
    """Builds the checkout's runtime into folder."""
    executable = folder / "replay"
    capture("go", "build", "-o", executable, "./bench/replay", cwd=BENCH.parent)
    try:
        commit = capture("git", "describe", "--always", "--dirty", cwd=BENCH).strip()
    except BenchError:
        commit = "(unknown revision)"
    return Tenon(executable, tier, commit)


def build_commit(revision: str, folder: Path, tier: str | None) -> Tenon:
    """Builds this checkout's replay against another commit, to be timed as a peer."""
    try:
        verify = ("git", "rev-parse", "--short", "--verify", "--end-of-options")
        commit = capture(*verify, revision + "^{commit}", cwd=BENCH).strip()
    except BenchError:
        raise BenchError(f"{revision!r} is neither a runtime nor a commit of Tenon") from None
    source, archive = folder / commit, folder / f"{commit}.tar"
    capture("git", "archive", f"--prefix={commit}/", "-o", archive, commit, cwd=BENCH.parent)
    capture("tar", "-xf", archive, cwd=folder)
    without_precision = shutil.ignore_patterns("precision.go")
    shutil.copytree(BENCH / "replay", source / "bench/timed", ignore=without_precision)
    capture("go", "build", "-o", "replay", "./bench/timed", cwd=source)
    return Tenon(source / "replay", tier, commit, name=commit)
