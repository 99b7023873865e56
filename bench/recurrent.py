"""Small models that take one step after another: recurrent layers, a loop, and a voice detector."""

import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx

from inputs import noise
from process import capture

SILERO = "silero-vad==6.3"
FEATURES, UNITS = 64, 128

LAYER = """
layer (float[steps, batch, {features}] x) => (float[steps, 1, batch, {units}] y) {{
    y = {op} <hidden_size = {units}{more}> (x, w, r, b)
}}"""

# It relaxes towards v = tanh(v·w + x), and keeps the size of each step.
FIXED_POINT = """
solve (float[1, 16] x) => (float[1, 16] v, float[trips] sizes)
<int64 most = {1000}, bool yes = {1}, float rate = {0.1}, float small = {1e-3}> {
    v, sizes = Loop (most, yes, x) <body = trip (int64 i, bool on, float[1, 16] old)
        => (bool more, float[1, 16] new, float size) {
        product = MatMul (old, w)
        total = Add (product, x)
        aim = Tanh (total)
        gap = Sub (aim, old)
        step = Mul (gap, rate)
        new = Add (old, step)
        distance = Abs (step)
        size = ReduceMax <keepdims = 0> (distance)
        more = Greater (size, small)
    }>
}"""


def seeded(text: str, path: Path, **shapes: tuple[int, ...]) -> str:
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    for name, shape in shapes.items():
        weights = noise(*shape) * np.float32(0.5 / np.sqrt(shape[-1]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)
    return "seeded"


def layer(op: str, gates: int, path: Path, more: str = "") -> str:
    text, rows = LAYER.format(op=op, features=FEATURES, units=UNITS, more=more), gates * UNITS
    return seeded(text, path, w=(1, rows, FEATURES), r=(1, rows, UNITS), b=(1, 2 * rows))


def lstm(path: Path) -> str:
    return layer("LSTM", 4, path)


def gru(path: Path) -> str:
    return layer("GRU", 3, path, ", linear_before_reset = 1")  # As PyTorch exports it.


def loop(path: Path) -> str:
    return seeded(FIXED_POINT, path, w=(16, 16))


def silero_vad(path: Path) -> str:
    """Takes the file from its makers' wheel, and renames the state that it gives."""
    with tempfile.TemporaryDirectory() as folder:
        options = "--no-deps", "--only-binary=:all:", "--dest", folder
        capture(sys.executable, "-m", "pip", "download", *options, SILERO)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            model = onnx.load_from_string(wheel.read("silero_vad/data/silero_vad.onnx"))
    model.graph.node[-1].output[1] = model.graph.output[1].name = "next.state"
    onnx.save(model, path)
    return f"silero_vad.onnx of {SILERO} on PyPI"
