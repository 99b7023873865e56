"""Draws digits with an unsteady pen."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZE = 12

# The ways to write each digit. A glyph is strokes with spaces between them; a stroke is points
# joined by dashes; a point is its column and row on a grid from 0 to 8.
GLYPHS = [
    ["30-50-82-86-58-38-06-02-30", "00-80-88-08-00", "40-71-84-77-48-17-04-11-40"],
    ["40-48", "22-50-58", "12-40-48 18-78", "21-40-48 08-88"],
    [
        "02-20-60-82-73-07-08-88",
        "00-80-84-04-08-88",
        "01-30-60-72-55-08-88",
        "01-20-60-81-83-25-06-08-88",
    ],
    [
        "01-20-60-82-64-34 64-86-68-28-07",
        "00-80-88-08 24-84",
        "00-80-43-85-87-58-28-07",
        "00-60-81-83-64-24 64-85-87-68-08",
    ],
    ["68-60-05-85", "00-04-84 80-88", "20-05-85 62-68", "10-04-84 60-68", "68-60-50-05-06-86"],
    [
        "80-00-03-53-85-86-58-28-07",
        "80-00-04-84-88-08",
        "80-20-14-43-74-86-58-08",
        "80-00-03-63-84-87-68-08",
    ],
    [
        "70-40-12-05-07-28-68-87-85-64-24-05",
        "80-00-08-88-84-04",
        "60-23-06-28-68-86-64-24",
        "81-60-20-02-07-28-68-87-85-63-03",
    ],
    ["00-80-38", "00-80-88", "01-00-80-82-45-48", "00-80-28 24-84", "02-00-80-58"],
    [
        "24-02-20-60-82-64-24-06-28-68-86-64",
        "00-80-88-08-00 04-84",
        "40-11-13-75-87-48-07-15-73-71-40",
    ],
    [
        "83-64-24-03-01-20-60-81-83-76-48-18",
        "84-04-00-80-88-08",
        "82-60-20-02-24-64-82-68",
        "84-04-00-80-88",
        "85-25-03-01-20-60-81-86-68-28-07",
    ],
]

PIXELS = np.arange(SIZE) + 1j * np.arange(SIZE)[:, None]  # Points are complex: column + row * i.


def segments(rng: np.random.Generator, glyph: str) -> NDArray[np.complex128]:
    """Returns a glyph's line segments as pairs of points, shaken, slanted and placed at random."""
    strokes = [stroke.split("-") for stroke in glyph.split()]
    height = rng.uniform(6.5, SIZE - 1)
    width = height * rng.uniform(0.45, 0.9)
    slant, turn = rng.normal(0, 0.12), np.exp(1j * rng.normal(0, 0.07))
    slack = (SIZE - 1 - np.array([width, height])) / 2 + 0.3
    centre = complex(*((SIZE - 1) / 2 + rng.uniform(-slack, slack)))

    def place(point: str) -> complex:
        x, y = ((int(digit) - 4 + rng.normal(0, 0.3)) / 8 for digit in point)
        return complex(centre + turn * complex(x * width + slant * y * height, y * height))

    # Each point is placed once, so that strokes which meet still do.
    placed = {point: place(point) for point in sorted(set().union(*strokes))}
    return np.array([(placed[a], placed[b]) for stroke in strokes for a, b in pairwise(stroke)])


def draw(rng: np.random.Generator, digit: int) -> NDArray[Any]:
    start, end = segments(rng, rng.choice(GLYPHS[digit])).T
    offset, line = PIXELS[..., None] - start, end - start
    distance = np.abs(offset - np.clip((offset / line).real, 0, 1) * line).min(axis=-1)
    ink: NDArray[Any] = np.clip(rng.uniform(0.45, 1.15) + 0.5 - distance, 0, 1)
    if rng.random() < 0.7:  # People who type a digit use only 0 and 1.
        ink = ink.round()
    return np.where(rng.random(ink.shape) < 0.004, 1 - ink, ink)


def drawings(rng: np.random.Generator, count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Returns images in which ink is 1 and paper is 0, and the digit that each one shows."""
    digits = rng.integers(10, size=count)
    return np.array([draw(rng, digit) for digit in digits.tolist()], np.float32), digits
