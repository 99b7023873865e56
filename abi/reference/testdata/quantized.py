"""Writes quantized.jsonl, as cases.py does. Run it as: python quantized.py > quantized.jsonl"""

import ml_dtypes as ml
import numpy as np
import torch.nn.functional as F

from cases import INF, NAN, case, normal, random, wide


def codes(dtype, *dims):
    limits = ml.iinfo(dtype)
    return random.integers(limits.min, limits.max + 1, dims).astype(dtype)


def exact(x):
    return x.astype(np.float64)


def real(q, scale, zero, block, axis):
    scale, zero = (
        exact(p).repeat(block, axis).take(range(q.shape[axis]), axis) for p in (scale, zero)
    )
    return (exact(q) - zero) * scale


for x in [[NAN, 2, -3, 7, NAN], [1, 2], [-1], []]:
    case(
        "Bounds",
        [np.array(x, np.float32)],
        np.array([np.nanmin([*x, 0]), np.nanmax([*x, 0])], np.float32),
    )

x = np.array([NAN, -INF, -1e9, -1.25, -0.75, -0.25, 0, 0.25, 0.75, 1.3, 70, INF], np.float32)
for dtype in [np.uint8, np.int8, np.uint16, np.int16, ml.int4, ml.uint2]:
    limits, scale, zero = ml.iinfo(dtype), np.full_like(x, 0.5), np.ones(x.shape, dtype)
    y = np.nan_to_num(np.clip(np.rint(x / scale) + 1, limits.min, limits.max), nan=limits.min)
    case("Quantize", [x, scale, zero], y.astype(np.int32).astype(dtype))

for dtype in [np.uint8, np.int16, ml.int4]:
    q, scale, zero = codes(dtype, 2, 5, 3), normal(2, 5, 3), codes(dtype, 2, 5, 3)
    case("Dequantize", [q, scale, zero], real(q, scale, zero, 1, 0).astype(np.float32))
    scale, zero = normal(2, 3, 3), codes(dtype, 2, 3, 3)
    case(
        "Dequantize",
        [q, scale, zero],
        real(q, scale, zero, 2, 1).astype(np.float32),
        block=2,
        axis=1,
    )
    a, q, scale, zero, bias = (
        normal(2, 2, 7),
        codes(dtype, 7, 3),
        normal(2, 3),
        codes(dtype, 2, 3),
        normal(2, 2, 3),
    )
    y = exact(a) @ real(q, scale, zero, 4, 0) + bias
    case(
        "BlockMatMul",
        [a, q, scale, zero, bias],
        y.astype(np.float32),
        epilogue=[{"Func": "add", "Input": 4}],
        block=4,
    )

for left, right in [(np.uint8, np.int8), (np.int8, np.uint8)]:
    for batch in [(), (2,)]:
        a, b = codes(left, 2, 3, 9), codes(right, *batch, 9, 4)
        a_zero, b_zero, scale = codes(left, 2, 3, 1), codes(right, *batch, 1, 4), normal(2, 3, 4)
        y = (exact(a) - a_zero) @ (exact(b) - b_zero)
        case("IntegerMatMul", [a, b, a_zero, b_zero], y.astype(np.int32))
        case(
            "IntegerMatMul",
            [a, b, a_zero, b_zero, scale],
            (y * scale).astype(np.float32),
            epilogue=[{"Func": "mul", "Input": 4}],
        )
    image, weights, image_zero, weight_zero = (
        codes(left, 2, 5, 4, 4),
        codes(right, 6, 2, 3, 2),
        codes(left),
        codes(right, 6),
    )
    y = F.conv2d(
        (wide(image) - float(image_zero)).movedim(-1, 1),
        wide(weights) - wide(weight_zero).view(6, 1, 1, 1),
        None,
        [2, 1],
        1,
        [1, 2],
        2,
    )
    y = y.movedim(1, -1).numpy().astype(np.int32)
    case(
        "IntegerConv",
        [image, weights, image_zero, weight_zero],
        y,
        [1] * 4,
        strides=[2, 1],
        dilations=[1, 2],
        groups=2,
    )
