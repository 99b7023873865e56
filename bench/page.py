"""Puts what the benchmark prints into a page of the docs."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from process import BenchError

END = "<!-- end of figures -->\n"


class Tee(io.StringIO):
    """Keeps what is written, and passes it on."""

    def __init__(self) -> None:
        super().__init__()
        self.onward = sys.stdout

    def write(self, text: str) -> int:
        self.onward.write(text)
        self.onward.flush()
        return super().write(text)


@contextmanager
def transcript() -> Iterator[io.StringIO]:
    with redirect_stdout(Tee()) as tee:
        yield tee


def split(path: Path, tier: str) -> tuple[str, str]:
    """Returns what comes before a page's figures for one tier of kernels, and what comes after."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    start = f"<!-- figures for {tier} -->\n"
    before, _, rest = text.partition(start)
    _, marked, after = rest.partition(END)
    if not marked:
        raise BenchError(f"{path} needs the lines {start.strip()} and {END.strip()}")
    return before + start, END + after


def update(path: Path, tier: str, figures: str) -> None:
    before, after = split(path, tier)
    path.write_text(f"{before}\n{figures}{after}", encoding="utf-8")
