"""Writes loops.jsonl, as cases.py does. Run it as: python loops.py > loops.jsonl"""

import numpy as np
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from cases import case, normal, wide

STEPS, BATCH, DIRECTIONS, HIDDEN = 4, 2, 2, 3
lengths = np.array([4, 2])

# Each order gives, for PyTorch's gates in turn, their places among the primitive's.
for cell, kind, order, states in [
    ("rnn", torch.nn.RNN, [0], 1),
    ("late_gru", torch.nn.GRU, [1, 0, 2], 1),
    ("lstm", torch.nn.LSTM, [0, 2, 3, 1], 2),
]:
    width = len(order) * HIDDEN
    units = np.arange(width).reshape(-1, HIDDEN)[order].ravel()
    x, weights = normal(STEPS, BATCH, DIRECTIONS, width), normal(DIRECTIONS, width, HIDDEN)
    first, bias = normal(states, BATCH, DIRECTIONS, HIDDEN), normal(DIRECTIONS, HIDDEN)
    late = cell == "late_gru"

    layer = kind(DIRECTIONS * width, HIDDEN, bidirectional=True).double().requires_grad_(False)
    for d, (of_input, of_state, input_bias, state_bias) in enumerate(layer.all_weights):
        of_input.copy_(torch.eye(DIRECTIONS * width)[d * width + units])
        of_state.copy_(wide(weights[d, units]))
        input_bias.zero_()
        state_bias.zero_()
        state_bias[-HIDDEN:] = wide(bias[d]) * late

    rows = pack_padded_sequence(wide(x).flatten(2), torch.from_numpy(lengths))
    start = wide(first).transpose(1, 2).contiguous()
    y, last = layer(rows, tuple(start) if states == 2 else start[0])
    y = pad_packed_sequence(y)[0].unflatten(2, (DIRECTIONS, HIDDEN))
    last = torch.stack(last if states == 2 else [last]).transpose(1, 2)
    inputs = [x, weights, first] + [bias] * late + [lengths]
    case("Recurrent", inputs, torch.cat([y, last]), cell=cell, func="tanh", masked=True)

case("Repeat", [np.array(6), np.array(True)], np.array(7), params=[9], **{"from": 0})

rows, row = normal(3, 2, 2), normal(2, 2)
case("StoreRow", [rows, np.array(1), row], np.stack([rows[0], row, rows[2]]))
