"""Puts what the benchmark prints into a page of the docs."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from process import BenchError

START, END = "<!-- figures -->\n", "<!-- end of figures -->\n"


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


def split(path: Path) -> tuple[str, str]:
    """Returns what comes before a page's figures, and what comes after."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    before, _, rest = text.partition(START)
    _, marked, after = rest.partition(END)
    if not marked:
        raise BenchError(f"{path} needs the lines {START.strip()} and {END.strip()}")
    return before, after


def update(path: Path, figures: str) -> None:
    before, after = split(path)
    path.write_text(f"{before}{START}\n{figures}{END}{after}", encoding="utf-8")
