"""Looks at processes through /proc."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path


def parents() -> dict[int, int]:
    """Returns the parent of each process that has not ended."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(stat.parent.name)] = int(parent)
    return found


def children(pid: int) -> set[int]:
    return {child for child, parent in parents().items() if parent == pid}


def descendants(pid: int) -> set[int]:
    return {member for child in children(pid) for member in {child} | descendants(child)}


def eventually(what: str, holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"expected {what} within {seconds} s"
        time.sleep(0.05)


def expect_gone(pids: set[int]) -> None:
    eventually(f"the end of {pids}", lambda: not pids & parents().keys())
