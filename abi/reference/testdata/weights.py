"""Writes weights.jsonl, as cases.py does cases.jsonl, for the primitives of narrow weights."""

import ml_dtypes as ml
import numpy as np

from cases import case, normal, random, wide

for dtype in [np.float16, ml.bfloat16]:
    a, b = normal(2, 3, 5), normal(5, 4).astype(dtype)
    case("MixedMatMul", [a, b], wide(a) @ wide(b))

a, b = normal(3, 5), normal(5, 4)
case("MixedMatMul", [a, b], wide(a) @ wide(b.astype(ml.bfloat16)), round=True)

picks = np.array([[2, -3], [1, 1]])
for name, zero, bits in [("gguf:q4_0", 8, 4), ("gguf:q8_0", 127, 8)]:
    # Each block holds its lowest code, so rounding floats near the weights finds the same scale.
    codes = random.integers(-zero, zero, (3, 2, 32))
    codes[..., 5] = -zero
    scales = np.exp2(random.integers(-6, 0, (3, 2, 1))).astype(np.float16)
    nudges = random.uniform(0, 0.4, codes.shape) * (codes > -zero) * (bits == 8)
    floats = ((codes + nudges) * scales).astype(np.float32).reshape(3, 64)
    fields = codes if bits == 8 else (codes[..., :16] + 8) | (codes[..., 16:] + 8) << 4
    packed = np.concatenate([scales.view(np.uint8), fields.astype(np.uint8)], -1).reshape(3, -1)
    a, w = normal(2, 2, 64), (codes * scales).astype(np.float32).reshape(3, 64)
    for source in [packed, floats]:
        case("QuantizedMatMul", [a, source], wide(a) @ wide(w).T, format=name)
        case("QuantizedGather", [source, picks], w[picks], format=name)
