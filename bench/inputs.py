"""Seeded inputs for the models, in the shapes that they are checked at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Shape = tuple[int, ...]

VOCABULARY = 30522  # BERT's, which MiniLM shares.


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


def images(shape: Shape) -> Tensors:
    """Returns RGB images of shape (batch, height, width), at the scale of normalised photos."""
    batch, height, width = shape
    rng = np.random.default_rng(shape)
    # Classifiers give nearly one answer for all white noise, so add patches of colour.
    patches = rng.standard_normal((batch, 3, height // 8 + 1, width // 8 + 1), np.float32)
    coarse = patches.repeat(8, axis=2).repeat(8, axis=3)[:, :, :height, :width]
    return {"pixel_values": coarse + 0.3 * rng.standard_normal(coarse.shape, np.float32)}


def label(shape: Shape) -> str:
    return "x".join(map(str, shape))


@dataclass(frozen=True)
class Interface:
    """What a family of models takes and gives, and which sizes are free."""

    make: Callable[[Shape], Tensors]
    input_axes: dict[int, str]
    output: str
    output_axes: dict[int, str]
    example: Tensors  # Traced at export. A size of 1, or a full mask, would be specialised.
    checked: list[Shape]
    padded: tuple[Shape, ...] = ()

    def checks(self) -> dict[str, Tensors]:
        """Returns every input that answers are compared at, by label."""
        full = {label(shape): self.make(shape) for shape in self.checked}
        return full | {f"{label(s)} padded": tokens(s, padded=True) for s in self.padded}


TEXT = Interface(
    make=tokens,
    input_axes={0: "batch", 1: "sequence"},
    output="last_hidden_state",
    output_axes={0: "batch", 1: "sequence"},
    example=tokens((2, 19), padded=True),
    checked=[(1, 1), (3, 1), (1, 7), (1, 128), (2, 49), (1, 512)],
    padded=((1, 16), (5, 33), (8, 128)),
)
IMAGE = Interface(
    make=images,
    input_axes={0: "batch", 2: "height", 3: "width"},
    output="logits",
    output_axes={0: "batch"},
    example=images((2, 224, 256)),
    checked=[(1, 224, 224), (3, 224, 224), (1, 32, 32), (2, 97, 97), (1, 161, 250), (5, 75, 43)],
)
IMAGE_224 = Interface(
    make=images,
    input_axes={0: "batch"},
    output="logits",
    output_axes={0: "batch"},
    example=images((2, 224, 224)),
    checked=[(1, 224, 224), (2, 224, 224), (3, 224, 224)],
)
