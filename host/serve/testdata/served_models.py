"""Writes the models that the stock clients are tried on, and their config, into a folder."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

DATATYPES = {
    "BOOL": TensorProto.BOOL,
    "BYTES": TensorProto.STRING,
    "FP16": TensorProto.FLOAT16,
    "FP32": TensorProto.FLOAT,
    "FP64": TensorProto.DOUBLE,
    **{f"{kind}{bits}": getattr(TensorProto, f"{kind}{bits}")
       for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)},
}  # fmt: skip
MARKUP = "<img src=x onerror=alert(1)>\"'&"
TABLE: NDArray[np.float32] = np.random.default_rng(0).random((50, 8), dtype=np.float32)
CONFIG = """
[serve]
allow_changes = true
shared_memory = true

[models.encoder]
path = "encoder.onnx"
batch = { max_size = 8, max_delay = "2ms" }
"""

Port = tuple[str, int, list[int | str]]


def save(
    path: Path, nodes: list[object], inputs: list[Port], outputs: list[Port], *weights: object
) -> None:
    ports = [[helper.make_tensor_value_info(*port) for port in side] for side in (inputs, outputs)]
    graph = helper.make_graph(nodes, "model", *ports, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())


def encode(ids: NDArray[np.int64]) -> NDArray[np.float32]:
    """What the encoder gives for rows without padding."""
    return np.asarray(TABLE[ids] + TABLE[ids].sum(axis=1, keepdims=True), dtype=np.float32)


def main(folder: Path) -> None:
    node, f32, i64 = helper.make_node, TensorProto.FLOAT, TensorProto.INT64
    models = folder / "models"
    for name, dtype in DATATYPES.items():
        echo = [node("Identity", ["x"], ["y"])]
        save(models / f"{name}.onnx", echo, [("x", dtype, ["n"])], [("y", dtype, ["n"])])
    save(
        models / "scale/3/model.onnx",
        [node("Mul", ["x", "by"], ["y"]), node("ReduceMax", ["y"], ["most"], keepdims=0)],
        [("x", f32, ["n"]), ("by", f32, [])],
        [("y", f32, ["n"]), ("most", f32, [])],
    )
    save(
        models / f"{MARKUP}.onnx",
        [node("Softmax", [MARKUP], ["s"], name=MARKUP), node("MatMul", ["s", "s"], ["y"])],
        [(MARKUP, f32, [4, 4])],
        [("y", f32, [4, 4])],
    )
    save(
        folder / "encoder.onnx",
        [
            node("Gather", ["table", "input_ids"], ["tokens"]),
            node("Cast", ["attention_mask"], ["mask"], to=f32),
            node("Unsqueeze", ["mask", "one"], ["weights"]),
            node("MatMul", ["weights", "tokens"], ["total"]),
            node("Add", ["tokens", "total"], ["hidden"]),
        ],
        [("input_ids", i64, ["batch", "tokens"]), ("attention_mask", i64, ["batch", "tokens"])],
        [("hidden", f32, ["batch", "tokens", 8])],
        numpy_helper.from_array(TABLE, "table"),
        numpy_helper.from_array(np.array([1]), "one"),
    )
    (folder / "config.toml").write_text(CONFIG)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
