"""Copies a model without its weights, so that it is small enough to carry: hollow.py MODEL FOLDER.

The copy expects each float32 matrix and filter as external data, one after another in
NAME.onnx.weights. NAME.onnx.json has their sizes and statistics, from which weights.go draws them.
"""

import importlib
import json
import sys
from pathlib import Path


def main(source: Path, folder: Path) -> None:
    onnx = importlib.import_module("onnx")
    model, tensors, offset = onnx.load(source), [], 0
    for tensor in model.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or not tensor.raw_data:
            continue
        values = onnx.numpy_helper.to_array(tensor)
        if values.squeeze().ndim < 2:
            continue
        mean, deviation = float(values.mean()), float(values.std())
        tensors.append({"count": values.size, "mean": mean, "deviation": deviation})
        location = f"{source.name}.weights"
        onnx.external_data_helper.set_external_data(tensor, location, offset, values.nbytes)
        tensor.ClearField("raw_data")
        offset += values.nbytes
    (folder / source.name).write_bytes(model.SerializeToString())
    (folder / f"{source.name}.json").write_text(json.dumps(tensors))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
