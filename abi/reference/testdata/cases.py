"""Writes cases.jsonl: calls of each primitive, with answers from PyTorch and NumPy.

Needs torch, numpy, onnx and ml_dtypes. Run it as: python cases.py > cases.jsonl
"""

import base64
import json

import ml_dtypes as ml
import numpy as np
import onnx
import torch
import torch.nn.functional as F

np.seterr(all="ignore")
random = np.random.default_rng(1)
NAN, INF = np.nan, np.inf


def encode(x):
    proto = onnx.numpy_helper.from_array(np.asarray(x))  # packs the narrow types
    return {
        "DType": proto.data_type,
        "Dims": list(proto.dims),
        "Data": base64.b64encode(proto.raw_data).decode(),
    }


def case(primitive, inputs, output, params=(), epilogue=(), **attributes):
    if isinstance(output, torch.Tensor):
        output = output.numpy().astype(inputs[0].dtype)
    record = {
        "Primitive": primitive,
        "Attributes": attributes,
        "Params": params,
        "Epilogue": epilogue,
    }
    print(json.dumps(record | {"Inputs": [encode(x) for x in inputs], "Output": encode(output)}))


def normal(*dims):
    return random.standard_normal(dims).astype(np.float32)


def wide(x):
    return torch.from_numpy(x.astype(np.float64))


def pairs(values, dtype):
    return [np.ascontiguousarray(x) for x in np.meshgrid(*[np.array(values, dtype)] * 2)]


def elementwise():
    x = np.array([NAN, -3.5, -2.5, -0.7, 0, 0.5, 1.5, 4.2, 30], np.float32)
    for name in [
        "neg",
        "abs",
        "floor",
        "ceil",
        "round",
        "sqrt",
        "reciprocal",
        "exp",
        "log",
        "erf",
        "sin",
        "cos",
        "tanh",
        "relu",
        "sigmoid",
        "silu",
        "gelu",
    ]:
        case("Unary", [x], (getattr(F, name, None) or getattr(torch, name))(wide(x)), func=name)
    case("Unary", [x], F.gelu(wide(x), approximate="tanh"), func="gelu_tanh")
    case("Unary", [x], np.sign(x), func="sign")

    ordered = {"min": np.minimum, "max": np.maximum}
    arithmetic = dict(add=np.add, sub=np.subtract, mul=np.multiply, **ordered)
    remainders = {"mod": np.mod, "rem": np.fmod}
    logic = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}

    def binaries(a, b, functions):
        for name, f in functions.items():
            case("Binary", [a, b], f(a, b), func=name)

    def compare(a, b):
        for name in ["equal", "less", "less_equal"]:
            case("Compare", [a, b], getattr(np, name)(a, b), func=name)

    a, b = pairs([NAN, -INF, -3, 0, 1.5], np.float32)
    binaries(a, b, arithmetic | remainders | {"div": np.divide, "pow": np.power})
    compare(a, b)
    for dtype in [np.float16, ml.bfloat16, np.float64]:
        binaries(*pairs([-0.1, 3.3, 300], dtype), {"add": np.add, "mul": np.multiply})
    for dtype in [np.int8, np.int64, np.uint64]:
        limits = np.iinfo(dtype)
        a, b = pairs(
            [limits.max, limits.max - 1, 3, limits.min or 7] + [-7] * (limits.min < 0), dtype
        )
        towards_zero = {"div": lambda a, b: (a - np.fmod(a, b)) // b}
        binaries(a, b, arithmetic | remainders | logic | towards_zero)
        binaries(a, b & 41, {"pow": np.power})
        compare(a, b)
        for name, f in {
            "neg": np.negative,
            "abs": np.abs,
            "sign": np.sign,
            "not": np.invert,
        }.items():
            case("Unary", [a[0]], f(a[0]), func=name)
        case("Unary", [a[0]], np.maximum(a[0], 0), func="relu")
    for dtype, values in [
        (ml.int4, [-8, -1, 7]),
        (ml.uint4, [0, 9, 15]),
        (ml.int2, [-2, -1, 1]),
        (ml.uint2, [0, 2, 3]),
    ]:
        binaries(*pairs(values, dtype), {"add": np.add})
    a, b = pairs([False, True], bool)
    binaries(a, b, logic | ordered)
    compare(a, b)
    case("Unary", [a], ~a, func="not")
    condition, a, b = normal(3, 5) > 0, normal(3, 5), normal(3, 5)
    case("Select", [condition, a, b], np.where(condition, a, b))
    steps = [
        {"Func": "exp"},
        {"Func": "div", "Input": 2, "Swap": True},
        {"Func": "sub", "Input": 1},
    ]
    c = normal(3, 5)
    case(
        "Binary",
        [a, b, c],
        wide(c) / (wide(a) * wide(b)).exp() - wide(b),
        epilogue=steps,
        func="mul",
    )


def casts():
    x = np.array(
        [
            NAN,
            INF,
            0,
            1e-40,
            1e-7,
            1e-3,
            0.25,
            0.3,
            2.5,
            7,
            240,
            248,
            464,
            465,
            57344,
            61440,
            65520,
            3.4e38,
        ]
    )
    x = np.concatenate([x, -x[1:]]).astype(np.float32)
    bytewide = [
        ml.float8_e4m3fn,
        ml.float8_e4m3fnuz,
        ml.float8_e5m2,
        ml.float8_e5m2fnuz,
        ml.float8_e8m0fnu,
    ]
    for dtype in [np.float64, np.float16, ml.bfloat16, ml.float4_e2m1fn, bool, *bytewide]:
        # Below its range, ONNX makes Float8E8M0 NaN, where ml_dtypes saturates.
        y = x[np.abs(x) != x[3]] if dtype == ml.float8_e8m0fnu else x
        case("Cast", [y], y.astype(dtype))
    for dtype, count in [(ml.float4_e2m1fn, 16)] + [(dtype, 256) for dtype in bytewide]:
        every = np.arange(count, dtype=np.uint8).view(dtype)
        case("Cast", [every], every.astype(np.float32))
    for dtype in [np.float16, ml.bfloat16]:
        some = np.arange(1, 1 << 16, 509, dtype=np.uint16).view(dtype)
        case("Cast", [some], some.astype(np.float32))
    x = np.array([-(2**63), -70000, -129, -9, -1, 0, 2, 300, 2**53 + 1], np.int64)
    for dtype in [
        "?",
        "i1",
        "i2",
        "i4",
        "u1",
        "u2",
        "u4",
        "u8",
        "f4",
        "f8",
        ml.int4,
        ml.uint4,
        ml.int2,
        ml.uint2,
    ]:
        y = x.astype(dtype)
        case("Cast", [x], y)
        case("Cast", [y], y.astype(np.float64))


def movement():
    x = normal(2, 3, 4)
    for data in [x, (3 * x).astype(np.int8).astype(ml.int4)]:
        case("Copy", [data], data)
        for axis, indices in [(0, 1), (1, [[2, -3], [0, 0]]), (2, [3, -1, 1])]:
            case("Gather", [data, np.array(indices)], np.take(data, indices, axis), axis=axis)
    for axis in range(3):
        indices = random.integers(0, 2, (2, 2, 3))
        picked = torch.gather(wide(x), axis, torch.from_numpy(indices))
        case("GatherElements", [x, indices - x.shape[axis] * (indices == 1)], picked, axis=axis)
    old, fresh = np.arange(1, 25).reshape(2, 2, 3, 2), -np.arange(1, 17).reshape(2, 2, 2, 2)
    ragged = np.concatenate([old[1, :, :1], fresh[1], np.zeros_like(fresh[1])], 1)
    case(
        "Append",
        [old, fresh, np.array([3, 1])],
        np.stack([np.concatenate([old[0], fresh[0]], 1), ragged]),
    )
    case("Literal", [], np.array([3, -1, 2**53 + 1]), params=[3, -1, 2**53 + 1])
    case("Iota", [], np.arange(260))


def reductions():
    x = normal(2, 3, 2, 3)
    for name, f in {
        "add": np.sum,
        "mul": np.prod,
        "min": np.min,
        "max": np.max,
        "mean": np.mean,
    }.items():
        for data, first, last in [(x, 1, 2), (x, 3, 3), ((50 * x).astype(np.int32), 0, 1)]:
            y = f(data.astype(data.dtype.kind + "8"), tuple(range(first, last + 1)), keepdims=True)
            case("Reduce", [data], y.astype(data.dtype), func=name, first=first, last=last)
    x = np.concatenate([normal(2, 3), np.array([[1000, 1001, -INF], [-INF] * 3], np.float32)])
    case("Softmax", [x], wide(x).softmax(-1))
    x, scale, bias = normal(2, 3, 5) + 1000, normal(5), normal(5)
    inputs = [x] + [np.broadcast_to(z, x.shape) for z in (scale, bias)]
    steps = [{"Func": "mul", "Input": 1}, {"Func": "add", "Input": 2}]
    case(
        "Normalize",
        inputs,
        F.layer_norm(wide(x), [5], wide(scale), wide(bias), 0.01),
        epilogue=steps,
        epsilon=0.01,
    )
    x = normal(3, 5)
    case("Normalize", [x], F.rms_norm(wide(x), [5], eps=0.01), epsilon=0.01, rms=True)


def products():
    for left, right in [((2, 3, 4), (4, 5)), ((2, 2, 3, 4), (2, 2, 4, 2)), ((3, 0), (0, 2))]:
        a, b, c = normal(*left), normal(*right), normal(*left[:-1], right[-1])
        steps = [{"Func": "add", "Input": 2}, {"Func": "tanh"}]
        case("MatMul", [a, b, c], (wide(a) @ wide(b) + wide(c)).tanh(), epilogue=steps)
    a, b = random.integers(-(2**40), 2**40, (2, 3, 3))
    case("MatMul", [a, b], a @ b)
    q, k, v, mask = normal(2, 3, 4, 2), normal(2, 5, 2, 2), normal(2, 5, 2, 3), normal(2, 4, 3, 5)
    mask[1, 2, 0] = -INF
    heads_first = [wide(x).transpose(1, 2) for x in (q, k, v)]
    for masked in [False, True]:
        y = F.scaled_dot_product_attention(
            *heads_first, wide(mask) if masked else None, scale=0.7, enable_gqa=True
        )
        case(
            "Attention",
            [q, k, v] + [mask] * masked,
            y.transpose(1, 2),
            scale=0.7,
            masked=masked,
            zero_nan=True,
        )


def windows():
    for image, weights, strides, dilations, groups, before, after in [
        ((2, 7, 2), (3, 2, 3), [2], [1], 1, [1], [0]),
        ((2, 5, 6, 4), (6, 2, 2, 3), [1, 2], [2, 1], 2, [1, 0], [0, 2]),
        ((1, 3, 3, 4, 2), (2, 1, 2, 1, 3), [1, 1, 1], [1, 1, 1], 2, [0, 1, 1], [1, 0, 1]),
    ]:
        x, w = normal(*image), normal(*weights)
        padded = F.pad(
            wide(x).movedim(-1, 1),
            [n for pair in zip(before[::-1], after[::-1], strict=False) for n in pair],
        )
        y = getattr(F, f"conv{len(strides)}d")(
            padded, wide(w), None, strides, 0, dilations, groups
        ).movedim(1, -1)
        case(
            "Conv",
            [x, w],
            -y,
            before + after,
            [{"Func": "neg"}],
            strides=strides,
            dilations=dilations,
            groups=groups,
        )
    x = normal(2, 6, 5, 2) - 2
    geometry = {"kernel": [3, 2], "strides": [2, 2]}
    for data in [x, (9 * x).astype(np.int8)]:
        y = F.max_pool2d(wide(data).movedim(-1, 1), [3, 2], 2, [1, 0], [1, 2], ceil_mode=True)
        case(
            "Pool", [data], y.movedim(1, -1), [1, 0, 1, 0], func="max", dilations=[1, 2], **geometry
        )
    for count in [False, True]:
        y = F.avg_pool2d(
            wide(x).movedim(-1, 1), [3, 2], 2, [1, 0], ceil_mode=True, count_include_pad=count
        )
        case(
            "Pool",
            [x],
            y.movedim(1, -1),
            [1, 0, 1, 0],
            func="mean",
            dilations=[1, 1],
            count_padding=count,
            **geometry,
        )


def rarities():
    x = np.array([NAN, -3.5, -0.7, 0, 1e-5, 0.5, 1.5, 30], np.float32)
    for name in ["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]:
        case("Unary", [x], getattr(torch, name)(wide(x)), func=name)
    a, b = pairs([0, 1, 7, 8, 201], np.uint8)
    case("Binary", [a, b], a << b, func="shl")
    case("Binary", [a, b], a >> b, func="shr")
    case("Bitcast", [x], x.view(np.int32))
    for shape in [(2, 1), (2, 8), (3, 7), (1, 12)]:
        x = normal(*shape, 2)
        case("DFT", [x], torch.view_as_real(torch.fft.fft(torch.view_as_complex(wide(x)))))


def orders():
    x = normal(2, 3, 4)
    for axis in range(3):
        case("Accumulate", [x], wide(x).cumsum(axis), func="add", axis=axis)
        indices, updates = random.integers(0, 2, (2, 2, 3)), normal(2, 2, 3)
        inputs = [x, indices - x.shape[axis] * (indices == 1), updates]
        arguments = axis, torch.from_numpy(indices), wide(updates)
        case("Scatter", inputs, wide(x).scatter(*arguments), axis=axis)
        case("Scatter", inputs, wide(x).scatter_reduce(*arguments, "amax"), axis=axis, func="max")
    x = random.integers(-9, 9, (2, 40), np.int8)
    case("Accumulate", [x], x.cumprod(1, np.int8), func="mul", axis=1)
    case(
        "Scatter",
        [x[0], x[0] % 3 + np.int64(0), x[1]],
        x[0] + np.bincount(x[0] % 3, x[1], 40).astype(np.int8),
        func="add",
    )
    for data in [x, np.where(x == 3, NAN, x).astype(np.float32)]:
        for descending in [False, True]:
            order = wide(data).argsort(stable=True, descending=descending).numpy()
            for k in [1, 5, 40]:
                case("ArgSort", [data], order[:, :k], descending=descending)


if __name__ == "__main__":
    for family in [elementwise, casts, movement, reductions, products, windows, rarities, orders]:
        family()
