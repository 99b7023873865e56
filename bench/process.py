"""Runs child processes, and reports their failures."""

import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent


class BenchError(Exception):
    """A failure that its message explains without a traceback."""


def capture(*command: str | Path, cwd: Path | None = None) -> str:
    """Returns what the command prints. If it fails, the error holds its diagnostics."""
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    except OSError as error:
        raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        name = Path(command[0]).name
        raise BenchError(f"{name} exited with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def script(name: str, *args: str | Path) -> str:
    """Runs one of the benchmark's own scripts, and returns what it prints."""
    return capture(sys.executable, BENCH / name, *args)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
