"""Compares Tenon's answers with ONNX Runtime's, for every file at many shapes.

The bound on the relative L2 error is 1e-4, unless the file rounds its activations to 8 or 16 bits.
There a last-place difference flips some roundings, so two right answers lie about as far apart as
that rounding takes each from the truth. The bound is then measured: it is how far ONNX Runtime's
answer is from its own answer for the float32 original.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import cache
import report
from inputs import Tensors
from models import MODELS
from peers import ORT
from process import BenchError
from runtime import Job, save_all
from tenon import Tenon

TOLERANCE = 1e-4
THREADS = 2  # More than one, so that the splitting of work is checked too.


def relative_error(got: Tensors, want: Tensors) -> float:
    """Returns the largest relative L2 error among the outputs, or NaN if any holds one."""
    if differing := signature(got) ^ signature(want):
        raise BenchError(f"only one runtime has the outputs {sorted(differing)[:6]}")
    errors: list[Any] = []
    for name, x in want.items():
        if x.dtype.kind == "U":  # Each wrong string counts as an error of 1.
            errors.append(np.sqrt(np.mean(got[name] != x)))
            continue
        distance = np.linalg.norm(got[name].astype(np.float64) - x)
        errors.append(distance and distance / np.linalg.norm(x.astype(np.float64)))
    return float(np.max(errors))


def signature(tensors: Tensors) -> set[str]:
    return {
        f"{name} {'str' if x.dtype.kind == 'U' else x.dtype}{list(x.shape)}"
        for name, x in tensors.items()
    }


def reference(name: str, job: Job) -> list[tuple[Tensors, float]]:
    """Returns ONNX Runtime's answer to each input, and how far from it another may be."""
    answers = ORT.answer(job)
    if not (original := MODELS[name].original):
        return [(answer, TOLERANCE) for answer in answers]
    exact = ORT.answer(replace(job, model=cache.timed_file(original)))
    return [(a, relative_error(a, e)) for a, e in zip(answers, exact, strict=True)]


def check_file(tenon: Tenon, name: str, job: Job, labels: list[str]) -> bool:
    """Prints a row for the input that is nearest its bound, and returns whether all are within."""
    try:
        wanted = reference(name, job)
        answers = tenon.answer(job)
        errors = [relative_error(got, w) for got, (w, _) in zip(answers, wanted, strict=True)]
    except BenchError as failure:
        report.row(job.model.name, str(len(labels)), "", "", "", f"FAIL: {failure}")
        return False
    bounds = [bound for _, bound in wanted]
    worst = int(np.argmax(np.divide(errors, bounds)))  # NaN counts as the largest.
    passed = errors[worst] <= bounds[worst]
    figures = f"{errors[worst]:.1e}", f"{bounds[worst]:.1e}", "pass" if passed else "FAIL"
    report.row(job.model.name, str(len(labels)), labels[worst], *figures)
    return passed


def agree(tenon: Tenon, names: list[str], scratch: Path) -> bool:
    """Prints the table of errors, and returns whether all are within their bounds."""
    files = {name: cache.files(name) for name in names}
    report.header("File", "Inputs", "Worst input", "Relative L2 error", "Bound", "Result")
    passed = []
    for name in names:
        checks = MODELS[name].interface.checks()
        inputs = save_all(scratch, checks.values())
        passed += [check_file(tenon, name, Job(f, inputs, THREADS), [*checks]) for f in files[name]]
    print(f"\n{sum(passed)} of {len(passed)} files, of {len(names)} models, agree with {ORT.name}.")
    report.footer(report.setting([tenon, ORT], names))
    return all(passed)
