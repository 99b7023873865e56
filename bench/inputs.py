"""Seeded inputs for the models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Shape = tuple[int, ...]

VOCABULARY = 30522  # BERT's, which is the smallest of the language models'.
COLOURS = np.array(["red", "green", "blue", "grün"])


def label(shape: Shape) -> str:
    return "x".join(map(str, shape))


def tokens(shape: Shape, padded: bool = False) -> Tensors:
    """Returns token ids of shape (batch, length). Padding cuts each row short at random."""
    batch, length = shape
    rng = np.random.default_rng(shape)
    lengths = rng.integers(1, length, (batch, 1)) if padded else np.full((batch, 1), length)
    positions = np.arange(length)
    mask = (positions < lengths).astype(np.int64)
    return {
        "input_ids": mask * rng.integers(1, VOCABULARY, shape),
        "attention_mask": mask,
        "token_type_ids": mask * (2 * positions > lengths),
    }


def words(shape: Shape) -> Tensors:
    """Returns token ids and their mask. In a batch, the rows are padded."""
    feed = tokens(shape, padded=shape[0] > 1 and shape[1] > 1)
    del feed["token_type_ids"]
    return feed


def translation(shape: Shape) -> Tensors:
    """Returns a source text and its target so far: (batch, source length, target length)."""
    return words(shape[:2]) | {"decoder_input_ids": tokens(shape[::2])["input_ids"]}


def continuation(shape: Shape) -> Tensors:
    """Returns a decoder's inputs but its cache: (batch, new tokens, earlier tokens).

    In a batch, the last row starts with a token of padding.
    """
    batch, length, past = shape
    mask = np.ones((batch, past + length), np.int64)
    mask[-1, 0] = batch == 1
    return {
        "input_ids": np.random.default_rng(shape).integers(1, VOCABULARY, (batch, length)),
        "attention_mask": mask,
        "position_ids": np.maximum(mask.cumsum(axis=1) - 1, 0)[:, past:],
    }


def images(shape: Shape) -> Tensors:
    """Returns RGB images of shape (batch, height, width), at the scale of normalised photos."""
    batch, height, width = shape
    rng = np.random.default_rng(shape)
    # Classifiers give nearly one answer for all white noise, so add patches of colour.
    patches = rng.standard_normal((batch, 3, height // 8 + 1, width // 8 + 1), np.float32)
    coarse = patches.repeat(8, axis=2).repeat(8, axis=3)[:, :, :height, :width]
    return {"pixel_values": coarse + 0.3 * rng.standard_normal(coarse.shape, np.float32)}


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def chunk(shape: Shape) -> Tensors:
    """Returns Silero VAD's inputs for (streams, the chunk's number). Only chunk 0 has a state.

    A chunk is 32 ms at 16 kHz, after the last 4 ms of the one before, of a buzz in noise.
    """
    streams, number = shape
    seconds = (512 * number + np.arange(576)) / 16000
    buzz = sum(np.sin(2 * np.pi * 140 * k * seconds) / k for k in range(1, 20))
    sound = 0.1 * buzz + 0.01 * np.random.default_rng(shape).standard_normal((streams, 576))
    state: Tensors = {} if number else {"state": np.zeros((2, streams, 128), np.float32)}
    return {"input": sound.astype(np.float32), "sr": np.array(16000, np.int64), **state}


def phonemes(shape: Shape) -> Tensors:
    """Returns a Piper voice's inputs for (length,), with both of its sources of noise off."""
    return {
        "input": np.random.default_rng(shape).integers(1, 100, (1, *shape)),
        "input_lengths": np.array(shape, np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }


def table(shape: Shape) -> Tensors:
    """Returns six measures, a tenth of them missing, and a colour: (rows,) or (rows, draw)."""
    rng = np.random.default_rng(shape)
    measures = rng.standard_normal((shape[0], 6), np.float32)
    measures[rng.random(measures.shape) < 0.1] = np.nan
    return {"measures": measures, "colour": rng.choice(COLOURS, (shape[0], 1))}


def features(shape: Shape) -> Tensors:
    """Returns 20 numbers for each row: (rows,) or (rows, draw)."""
    return {"features": np.random.default_rng(shape).standard_normal((shape[0], 20), np.float32)}
