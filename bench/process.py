"""Runs child processes, and reports their failures."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BENCH = Path(__file__).resolve().parent

Command = list[str | Path]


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


@contextmanager
def line_by_line(*command: str | Path) -> Iterator[Callable[[], str]]:
    """Starts a command that prints a line, and another for each that it reads.

    Gives a function that returns the next line. Between calls the process is stopped, so that
    its idle threads cannot spin while a rival is timed.
    """
    pipe, started = subprocess.PIPE, False

    def next_line() -> str:
        nonlocal started
        assert child.stdin
        assert child.stdout
        if started:
            child.send_signal(signal.SIGCONT)
            with suppress(BrokenPipeError):  # Its status is reported below.
                os.write(child.stdin.fileno(), b"\n")
        started = True
        if not (line := child.stdout.readline()):
            status, name = child.wait(), Path(command[0]).name
            errors.seek(0)
            raise BenchError(f"{name} exited with status {status}: {errors.read().strip()}")
        child.send_signal(signal.SIGSTOP)
        return line.decode()

    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors) as child,
    ):
        try:
            yield next_line
        finally:
            child.send_signal(signal.SIGCONT)


def script(name: str, *args: str | Path) -> str:
    """Runs one of the benchmark's own scripts, and returns what it prints."""
    return capture(sys.executable, BENCH / name, *args)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
