"""Writes blocks.jsonl: random blocks of each format, with the SHA-256 of what ONNX makes of them.

Needs numpy and onnx. Run it as: python blocks.py > blocks.jsonl
"""

import base64
import hashlib
import json
import re

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

np.seterr(all="ignore")
random = np.random.default_rng(1)
table = onnx.defs.get_schema("DequantizePacked").doc

for name, elements, size in re.findall(r"\| (gguf:\w+) \| \w+ \| (\d+) \| (\d+) \|", table):
    if re.match("gguf:iq[123]", name):
        continue
    count = max(2, 256 // int(elements))
    shape = [count * int(elements)]
    node = onnx.helper.make_node("DequantizePacked", ["x"], ["y"], format=name, shape=shape)
    y = np.nan
    while np.isnan(y).any():  # the bits of a NaN are not specified
        x = random.integers(0, 256, count * int(size), np.uint8)
        (y,) = ReferenceEvaluator(node).run(None, {"x": x})
    record = {"Format": name, "Sum": hashlib.sha256(y.tobytes()).hexdigest()}
    print(json.dumps(record | {"Blocks": base64.b64encode(x).decode()}))
