"""Compares the resize op with Pillow.

From the repository's root, with numpy and pillow installed:

    go build ./cmd/tenon && python examples/resize/check.py ./tenon
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
TOLERANCE = 1e-4


class Attributes(NamedTuple):
    height: int = 224
    width: int = 224
    shorter_side: int = 256
    bicubic: bool = False


CASES = [
    ((480, 640), Attributes()),
    ((2001, 1333), Attributes(shorter_side=235, bicubic=True)),
    ((31, 47), Attributes(bicubic=True)),
    ((1, 1), Attributes()),
    ((100, 3), Attributes(height=7, width=20, shorter_side=0)),
]


def tenon(photo: NDArray[np.uint8], attributes: Attributes) -> NDArray[np.float32]:
    attrs = ", ".join(f"{name} = {json.dumps(v)}" for name, v in attributes._asdict().items())
    with tempfile.TemporaryDirectory() as folder:
        config, given, made = (Path(folder, name) for name in ("c.toml", "in.npy", "out.npy"))
        config.write_text(f"""
            ops.resize.source = {json.dumps(str(Path(__file__).resolve().parent))}
            plans.prepare.jobs = [{{ op = "resize", attrs = {{ {attrs} }} }}]
        """)
        np.save(given, photo)
        command = [sys.argv[1], "run", "prepare", "-c", config, "-i", given, "-o", made]
        subprocess.run([str(word) for word in command], check=True)
        return np.asarray(np.load(made))


def pillow(photo: NDArray[np.uint8], attributes: Attributes) -> NDArray[np.float64]:
    """Resizes and crops as torchvision has Pillow do, but without rounding to bytes."""
    height, width, side, bicubic = attributes
    rows, columns = (
        (side * size // min(photo.shape[:2]) for size in photo.shape[:2])
        if side
        else (height, width)
    )
    method = Image.Resampling.BICUBIC if bicubic else Image.Resampling.BILINEAR
    channels = photo.astype(np.float32).transpose(2, 0, 1)
    scaled = np.array([Image.fromarray(c).resize((columns, rows), method) for c in channels])
    top, left = round((rows - height) / 2), round((columns - width) / 2)
    cropped = scaled[None, :, top : top + height, left : left + width].clip(0, 255)
    return np.asarray((cropped / 255 - MEAN) / STD)


def main() -> None:
    chance = np.random.default_rng(0)
    for size, attributes in CASES:
        photo = chance.integers(0, 256, (*size, 3), np.uint8)
        got, want = tenon(photo, attributes), pillow(photo, attributes)
        np.testing.assert_allclose(got.astype(np.float64), want, 0, TOLERANCE, strict=True)
        print(f"resize: {size} differs by at most {np.abs(got - want).max():.1e}")


if __name__ == "__main__":
    main()
