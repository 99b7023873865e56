"""Compares model.onnx, whose SwiGLU node the op serves, with NumPy.

From the repository's root, with numpy and onnx installed:

    go build ./cmd/tenon && python examples/swiglu/check.py ./tenon
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

HERE = Path(__file__).parent


def main() -> None:
    graph = onnx.load(HERE / "model.onnx").graph
    weights = {t.name: onnx.numpy_helper.to_array(t).astype(np.float64) for t in graph.initializer}
    (beta,) = (attribute.f for node in graph.node for attribute in node.attribute)
    # One row is copied into the sandbox and has a ragged tail. Many are mapped.
    for rows in (1, 20_001):
        x = np.random.default_rng(0).standard_normal((rows, 3), np.float32)
        with tempfile.TemporaryDirectory() as folder:
            given, made = Path(folder, "x.npy"), Path(folder, "y.npy")
            np.save(given, x)
            command = [sys.argv[1], "run", "-c", HERE / "config.toml", "-i", given, "-o", made]
            subprocess.run([str(word) for word in command], check=True)
            got = np.load(made).astype(np.float64)
        gate, value = x @ weights["to_gate"], x @ weights["to_value"]
        want = (gate / (1 + np.exp(-beta * gate)) * value) @ weights["to_output"]
        np.testing.assert_allclose(got, want, 1e-4, 1e-4, strict=True)
        print(f"swiglu: {rows} rows differ by at most {np.abs(got - want).max():.1e}")


if __name__ == "__main__":
    main()
