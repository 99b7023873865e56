"""The other runtimes. Each turn is a process, so no idle pool spins while a rival is timed."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inputs import Tensors
from process import script

WARM_UP_RUNS = 3  # As many as `tenon bench` makes.

Session = Callable[[Tensors], Tensors]


def open_onnxruntime(model: Path, threads: int) -> Session:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(names, feed), strict=True))


def open_openvino(model: Path, threads: int) -> Session:
    # OpenVINO imports its converter if it can, and the converter reports usage over the network.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    config = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bfloat16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = openvino.Core().compile_model(model, "CPU", config)
    request = compiled.create_infer_request()
    names = [output.any_name for output in compiled.outputs]
    return lambda feed: dict(
        zip(names, request.infer(feed, share_inputs=True).to_tuple(), strict=True)
    )


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    open: Callable[[Path, int], Session]

    def run(self, model: Path, inputs: Path, threads: int) -> Tensors:
        outputs = inputs.with_suffix(f".{self.package}.npz")
        script("peers.py", "run", self.package, model, inputs, str(threads), outputs)
        return load(outputs)

    def time(self, model: Path, inputs: Path, threads: int, runs: int) -> dict[str, float]:
        printed = script("peers.py", "time", self.package, model, inputs, str(threads), str(runs))
        return dict(json.loads(printed))


ORT = Peer("ONNX Runtime", "onnxruntime", open_onnxruntime)
PEERS = {"ort": ORT, "openvino": Peer("OpenVINO", "openvino", open_openvino)}


def load(path: Path) -> Tensors:
    with np.load(path) as archive:
        return dict(archive)


def save(path: Path, tensors: Tensors) -> None:
    np.savez(path, allow_pickle=False, **tensors)


def main(action: str, package: str, model: str, inputs: str, threads: str, argument: str) -> None:
    """Takes one turn. The argument is the output file of `run`, or the run count of `time`."""
    peer = next(peer for peer in PEERS.values() if peer.package == package)
    session = peer.open(Path(model), int(threads))
    feed = load(Path(inputs))
    if action == "run":
        save(Path(argument), session(feed))
        return
    times = []
    for _ in range(WARM_UP_RUNS + int(argument)):
        start = time.perf_counter()
        session(feed)
        times.append(1000 * (time.perf_counter() - start))
    warm = times[WARM_UP_RUNS:]
    print(json.dumps({"median_ms": statistics.median(warm), "p99_ms": np.percentile(warm, 99)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
