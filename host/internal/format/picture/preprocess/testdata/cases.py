"""Writes cases.jsonl: configs, sizes of pictures, and a checksum of what transformers makes.

Run it as: python cases.py [RANDOM_CASES] > cases.jsonl
"""

import json
import random
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from transformers import AutoImageProcessor


def noise(width: int, height: int) -> Image.Image:
    """The same as noise in the Go test."""
    i = np.arange(3 * width * height, dtype=np.uint32)
    levels = (i * i * np.uint32(2654435761) + i * np.uint32(2246822519)) >> 24
    return Image.fromarray(levels.astype(np.uint8).reshape(height, width, 3))


def case(model: str, width: int, height: int, **config: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps({"model_type": model}))
        Path(folder, "preprocessor_config.json").write_text(json.dumps(config))
        processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
    y = processor(noise(width, height))["pixel_values"][0].transpose(1, 2, 0).astype("<f4")
    record = {
        "model": model,
        "config": config,
        "in": [height, width],
        "out": y.shape[:2],
        "crc": zlib.crc32(y.tobytes()),
    }
    print(json.dumps(record, separators=(",", ":")))


for model in ["vit", "deit", "bit", "dinov2", "clip", "convnext", "resnet"]:
    case(model, 333, 250)
for name in ["ViT", "DeiT", "Bit", "CLIP", "ConvNext"]:
    case("vit", 50, 71, image_processor_type=name + "ImageProcessorFast")
    if name != "Bit":
        case("vit", 71, 50, feature_extractor_type=name + "FeatureExtractor", size=30, crop_size=20)
for resample in range(8):
    for width, height in [(97, 64), (40, 131), (9, 7), (48, 96), (24, 5), (1, 1)]:
        case("vit", width, height, size=[32, 24], resample=resample)
    case("clip", 3000, 2, size=16, crop_size=16, resample=resample)
    case("clip", 3, 2000, size=16, crop_size=16, resample=resample)
case("vit", 2, 30000, size=8)
case("vit", 30000, 2, size=8)
case(
    "vit",
    31,
    20,
    size=9,
    default_to_square=False,
    image_mean=0.25,
    image_std=[1, 2, 3],
    rescale_factor=0.01,
)
case("vit", 31, 20, do_resize=False, do_rescale=False)
case("clip", 31, 20, size=9, do_center_crop=None, crop_size=None, do_normalize=None)
case("deit", 31, 20, do_resize=False, do_normalize=False, crop_size=[25, 26])
case("resnet", 31, 20, size=17, crop_pct=1.3, do_center_crop=True, crop_size=[22, 9])

random.seed(1)
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 40):
    a, b, c, d = (random.randint(8, 70) for _ in range(4))
    model = random.choice(["clip", "clip", "deit", "resnet"])
    sizes = [a, [a, b], {"shortest_edge": a, "longest_edge": b}, {"max_height": a, "max_width": b}]
    keys = (
        {"size": a, "crop_pct": random.randint(60, 110) / 100}
        if model == "resnet"
        else {"size": random.choice(sizes)}
    )
    keys |= {
        "resample": random.randrange(8),
        "do_center_crop": random.random() < 0.5,
        "crop_size": [c, d],
    }
    case(model, random.randint(20, 150), random.randint(20, 150), **keys)
