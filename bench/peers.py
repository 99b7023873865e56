"""The other runtimes. Each runs in a process of its own, as this script."""

import ctypes
import importlib.metadata
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from inputs import Tensors
from interfaces import NEXT, PAST, PRESENT
from process import BENCH, Command, capture
from runtime import Job, Mode, Runtime, load, save


@dataclass(frozen=True)
class Session:
    """A loaded model. Only `run` is timed, so it is the runtime's own call with nothing added."""

    outputs: list[str]
    run: Callable[[Tensors], Sequence[Any]]


def open_onnxruntime(ort: Any, model: Path, threads: int) -> Session:  # noqa: ANN401
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return Session(names, partial(session.run, names))


def open_openvino(openvino: Any, model: Path, threads: int) -> Session:  # noqa: ANN401
    config = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bfloat16 where the CPU has it.
        "KV_CACHE_PRECISION": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = openvino.Core().compile_model(model, "CPU", config)
    request = compiled.create_infer_request()
    names = [output.any_name for output in compiled.outputs]
    return Session(names, lambda feed: request.infer(feed, share_inputs=True).to_tuple())


@dataclass(frozen=True)
class Peer(Runtime):
    name: str
    package: str
    open: Callable[[Any, Path, int], Session]
    mask: Path | None = None  # A build of hide_avx512.c.

    def command(self, job: Job, mode: Mode) -> Command:
        settings = self.package, self.mask or "", str(job.threads), mode
        return [sys.executable, BENCH / "peers.py", *settings, job.model, *job.inputs]

    def version(self) -> str:
        return importlib.metadata.version(self.package) + (", held to AVX2" if self.mask else "")


ORT = Peer("ONNX Runtime", "onnxruntime", open_onnxruntime)
OPENVINO = Peer("OpenVINO", "openvino", open_openvino)
PEERS = {"ort": ORT, "openvino": OPENVINO}


def held_to_avx2(peers: list[Peer], scratch: Path) -> list[Peer]:
    """Returns the peers with AVX-512 hidden from them, since ONNX Runtime has no such setting."""
    mask = scratch / "hide_avx512.so"
    capture("cc", "-O", "-shared", "-fPIC", "-o", mask, BENCH / "hide_avx512.c")
    return [replace(peer, mask=mask) for peer in peers]


def flatten(name: str, value: object) -> Tensors:
    """Names the tensors within sequences and maps as Tenon's npz files do."""
    if isinstance(value, list):
        parts = [flatten(f"{name}.{i}", item) for i, item in enumerate(value)]
        return {key: tensor for part in parts for key, tensor in part.items()}
    if isinstance(value, dict):
        values = np.array(list(value.values()), np.float32)
        return {f"{name}.keys": np.array(list(value)), f"{name}.values": values}
    array = np.asarray(value)
    return {name: array.astype(str) if array.dtype == object else array}


def carried(outputs: dict[str, Any]) -> Tensors:
    """Returns the inputs that a run's outputs give to the next."""
    return {
        taken + name.removeprefix(given): value
        for name, value in outputs.items()
        for given, taken in [(PRESENT, PAST), (NEXT, "")]
        if name.startswith(given)
    }


def main(package: str, mask: str, threads: str, mode: str, model: str, *files: str) -> None:
    """Does what replay/main.go describes. Importing the runtime does not count as loading."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO imports its converter if it can, and the converter reports usage over the network.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    if mask and ctypes.CDLL(mask).hide_avx512() != 0:
        sys.exit("cannot hide AVX-512: that takes cpuid_fault among the flags in /proc/cpuinfo")
    peer = next(peer for peer in PEERS.values() if peer.package == package)
    library = importlib.import_module(package)
    start = time.perf_counter()
    session = peer.open(library, Path(model), int(threads))
    load_ms = 1000 * (time.perf_counter() - start)

    feeds = {file: load(Path(file)) for file in set(files)}
    for feed in feeds.values():  # ONNX Runtime takes Python's strings faster than NumPy's.
        feed |= {name: x.astype(object) for name, x in feed.items() if x.dtype.kind == "U"}
    while True:
        runs_ms = []
        outputs: dict[str, Any] = {}
        for file in files:
            feed, run = carried(outputs) | feeds[file], session.run
            start = time.perf_counter()
            results = run(feed)
            runs_ms.append(1000 * (time.perf_counter() - start))
            outputs = dict(zip(session.outputs, results, strict=True))
            if mode == "save":
                flat = {k: v for item in outputs.items() for k, v in flatten(*item).items()}
                save(peer.outputs_file(Path(file)), flat)
        print(json.dumps({"load_ms": load_ms, "runs_ms": runs_ms}), flush=True)
        if mode != "again" or not sys.stdin.readline():
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
