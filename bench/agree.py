"""Compares Tenon's answers with ONNX Runtime's, for every file at many shapes."""

from pathlib import Path

import numpy as np

import cache
import report
from inputs import Tensors
from models import MODELS
from peers import ORT, save
from process import BenchError
from tenon import Tenon

TOLERANCE = 1e-4
THREADS = 2  # More than one, so that the splitting of work is checked too.


def relative_error(got: Tensors, want: Tensors) -> float:
    """Returns the largest relative L2 error among the outputs, or NaN if any holds one."""
    if signature(got) != signature(want):
        raise BenchError(f"the outputs are {signature(got)}, expected {signature(want)}")
    exact = {name: tensor.astype(np.float64) for name, tensor in want.items()}
    errors = [np.linalg.norm(got[name] - x) / np.linalg.norm(x) for name, x in exact.items()]
    return float(np.max(errors))


def signature(tensors: Tensors) -> list[str]:
    return sorted(f"{name} {x.dtype}{list(x.shape)}" for name, x in tensors.items())


def check_file(tenon: Tenon, model: Path, checks: dict[str, Tensors], inputs: Path) -> list[bool]:
    """Prints a row for each check, and returns which of them passed."""
    reference = ORT.open(model, 1)
    passed = []
    for label, feed in checks.items():
        save(inputs, feed)
        want = reference(feed)
        try:
            error = relative_error(tenon.run(model, inputs, THREADS), want)
        except BenchError as failure:
            passed.append(False)
            report.row(model.name, label, "", f"FAIL: {failure}")
        else:
            passed.append(error <= TOLERANCE)
            report.row(model.name, label, f"{error:.1e}", "pass" if passed[-1] else "FAIL")
    return passed


def agree(tenon: Tenon, names: list[str], scratch: Path) -> bool:
    """Prints the table of errors, and returns whether all are within the tolerance."""
    files = [(name, file) for name in names for file in cache.files(name)]
    report.header("File", "Input", "Relative L2 error", "Result")
    passed = []
    for name, file in files:
        passed += check_file(tenon, file, MODELS[name].interface.checks(), scratch / "in.npz")
    print(f"\n{sum(passed)} of {len(passed)} answers are within {TOLERANCE:.0e} of {ORT.name}'s.")
    report.footer(report.setting(tenon, [ORT], names))
    return all(passed)
