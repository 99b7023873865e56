"""Writes packed.jsonl, as cases.py does. Run it as: python packed.py > packed.jsonl"""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F

from cases import INF, case, normal, wide

offsets = np.array([0, 6, 6, 7, 10])
q, k, v, bias = normal(10, 4, 2), normal(10, 2, 2), normal(10, 2, 3), normal(4, 5)


def attend(first: int, end: int, causal: bool, window: int, biased: bool) -> torch.Tensor:
    distance = torch.arange(end - first) - torch.arange(end - first)[:, None]
    mask = wide(bias)[:, distance.clamp(-2, 2) + 2] * biased
    mask[:, (distance > 0) & causal | (distance.abs() > window) & (window > 0)] = -INF
    row = [wide(x[first:end]).transpose(0, 1) for x in (q, k, v)]
    return F.scaled_dot_product_attention(*row, mask, scale=0.7, enable_gqa=True).transpose(0, 1)


for causal, window, biased in [
    (False, 0, False),
    (True, 0, True),
    (False, 3, True),
    (True, 1, False),
]:
    y = torch.cat([attend(a, b, causal, window, biased) for a, b in pairwise(offsets) if a < b])
    inputs = [q, k, v, offsets] + [bias] * biased
    case("PackedAttention", inputs, y, scale=0.7, causal=causal, window=window, biased=biased)

x = normal(10, 3)
for func, mode in {"add": "sum", "mean": "mean", "max": "max"}.items():
    y = F.embedding_bag(torch.arange(10), wide(x), torch.from_numpy(offsets[:-1]), mode=mode)
    case("ReduceRows", [x, offsets], y, func=func)
