"""Writes weights.jsonl, as cases.py does cases.jsonl, for the primitives of narrow weights."""

import ml_dtypes as ml
import numpy as np

from cases import case, normal, wide

for dtype in [np.float16, ml.bfloat16]:
    a, b = normal(2, 3, 5), normal(5, 4).astype(dtype)
    case("MixedMatMul", [a, b], wide(a) @ wide(b))
