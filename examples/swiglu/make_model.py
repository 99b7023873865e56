"""Writes model.onnx: a feed-forward block whose activation is a node of a custom domain."""

from pathlib import Path

import numpy as np
import onnx

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21, "com.example": 1]>
    block (float[batch, 3] x) => (float[batch, 3] y) {
        gate = MatMul(x, to_gate)
        value = MatMul(x, to_value)
        hidden = com.example.SwiGLU <beta = 1.5> (gate, value)
        y = MatMul(hidden, to_output)
    }
""")
chance = np.random.default_rng(0)
for name, shape in {"to_gate": (3, 7), "to_value": (3, 7), "to_output": (7, 3)}.items():
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(chance.standard_normal(shape, np.float32), name)
    )
onnx.save(model, Path(__file__).with_name("model.onnx"))
