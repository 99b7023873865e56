"""Writes paged.jsonl, as cases.py does. Run it as: python paged.py > paged.jsonl"""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F

from cases import INF, NAN, case, normal, wide

TOKENS, DEPTH, LAYER = 3, 2, 1
table = np.array([[3, 0, 2], [9, 9, 9], [1, -1, 9]])
offsets, lengths = np.array([0, 3, 3, 4]), np.array([7, 0, 2])
q, bias = normal(4, 4, DEPTH), normal(4, 5)
keys, values = (
    [normal(n, 2, DEPTH).astype(np.float16).astype(np.float32) for n in lengths] for _ in "kv"
)
slots = np.array(
    [table[r, j // TOKENS] * TOKENS + j % TOKENS for r, n in enumerate(lengths) for j in range(n)]
)


def filled(pages: np.ndarray) -> np.ndarray:
    pages = pages.copy()
    for slot, key, value in zip(slots, np.concatenate(keys), np.concatenate(values), strict=True):
        for group, head in enumerate(pages[slot // TOKENS, LAYER]):
            head[0].reshape(DEPTH, TOKENS)[:, slot % TOKENS] = key[group]
            head[1, slot % TOKENS] = value[group]
    return pages


def attend(row: int, first: int, end: int, causal: bool, window: int, biased: bool) -> torch.Tensor:
    distance = (
        torch.arange(lengths[row])
        - torch.arange(lengths[row] - (end - first), lengths[row])[:, None]
    )
    mask = wide(bias)[:, distance.clamp(-2, 2) + 2] * biased
    mask[:, (distance > 0) & causal | (distance.abs() > window) & (window > 0)] = -INF
    heads = [wide(x).transpose(0, 1) for x in (q[first:end], keys[row], values[row])]
    return F.scaled_dot_product_attention(*heads, mask, scale=0.7, enable_gqa=True).transpose(0, 1)


for dtype, causal, window, biased in [
    ("f4", False, 0, False),
    ("f2", True, 0, True),
    ("f4", False, 1, True),
]:
    blank = np.full((4, 2, 2, 2, TOKENS, DEPTH), NAN, dtype)
    if not window:
        case(
            "StorePages",
            [blank, np.concatenate(keys), np.concatenate(values), slots],
            filled(blank),
            layer=LAYER,
        )
    y = torch.cat(
        [
            attend(r, a, b, causal, window, biased)
            for r, (a, b) in enumerate(pairwise(offsets))
            if a < b
        ]
    )
    inputs = [q, filled(blank), table, offsets, lengths] + [bias] * biased
    case(
        "PagedAttention",
        inputs,
        y,
        layer=LAYER,
        scale=0.7,
        causal=causal,
        window=window,
        biased=biased,
    )

x, angles = normal(3, 2, 5), normal(3, 1, 2)
cos, sin = np.cos(angles), np.sin(angles)
for interleaved, real, imaginary in [(False, [0, 1], [2, 3]), (True, [0, 2], [1, 3])]:
    turned = (x[..., real] + 1j * x[..., imaginary].astype(np.float64)) * (
        cos + 1j * sin.astype(np.float64)
    )
    rotated = x.copy()
    rotated[..., real], rotated[..., imaginary] = turned.real, turned.imag
    case("Rotate", [x, cos[:, 0], sin[:, 0]], rotated, interleaved=interleaved)
