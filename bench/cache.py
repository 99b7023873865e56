"""The models' files, made on first use and kept outside the checkout."""

import os
import tempfile
from pathlib import Path

from process import progress, script

ROOT = Path(os.environ["TENON_BENCH_CACHE"])


def folder(name: str, writer: str = "export.py") -> Path:
    """Returns the folder of a model's files. It appears whole or not at all."""
    path = ROOT / "models" / name
    if not path.exists():
        progress(f"fetching {name} into {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            script(writer, name, draft)
            draft.rename(path)
    return path


def timed_file(name: str) -> Path:
    return folder(name) / f"{name}.onnx"


def files(name: str) -> list[Path]:
    return sorted(folder(name).glob("*.onnx"), reverse=True)


def weights(name: str) -> str:
    """Says where a model's weights came from."""
    return (folder(name) / "weights.txt").read_text()
