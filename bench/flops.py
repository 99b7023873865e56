"""Prints how many operations a model's products take. Run as `flops.py MODEL INPUTS`.

It counts the plain definition of each MatMul, Gemm and Conv, whatever method a runtime uses, and
takes their shapes from ONNX Runtime's profile of the unoptimised graph.
"""

import json
import math
import os
import sys
from pathlib import Path
from typing import Any

from runtime import load


def operations(event: dict[str, Any]) -> int:
    if event.get("op_name") not in ("MatMul", "Gemm", "Conv"):
        return 0
    inputs = [shape for typed in event["input_type_shape"] for shape in typed.values()]
    (output,) = event["output_type_shape"][0].values()
    if event["op_name"] == "Conv":
        depth = math.prod(inputs[1][1:])
    elif event["op_name"] == "Gemm":  # Its first input may be transposed.
        depth = math.prod(inputs[0]) // output[0]
    else:
        depth = inputs[0][-1]
    return int(2 * depth * math.prod(output))


def main(model: Path, inputs: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling = True
    options.profile_file_prefix = str(inputs.with_suffix(""))
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    session.run(None, load(inputs))
    events = json.loads(Path(session.end_profiling()).read_text())
    print(sum(operations(event["args"]) for event in events))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
