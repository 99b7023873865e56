"""Writes pictures.jsonl: small files, each with the SHA-256 of the pixels that Pillow decodes.

Needs numpy and pillow. Run it as: python pictures.py > pictures.jsonl
"""

import base64
import hashlib
import io
import json
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

random = np.random.default_rng(1)


def scene(width, height):
    """Returns slopes that wrap, with noise on the left, so that blocks are busy and quiet."""
    y, x = np.mgrid[:height, :width]
    slopes = np.stack([9 * x, 13 * y, 5 * (x + y), 255 - 3 * x], -1)
    noise = random.integers(0, 60, slopes.shape) * (x < 8)[..., None]
    return Image.fromarray((slopes + noise).astype(np.uint8))


def encode(kind, mode="RGB", size=(35, 20), **options):
    file = io.BytesIO()
    scene(*size).convert(mode).save(file, kind, **options)
    return file.getvalue()


def case(name, data, like=None):
    """Records a file, with the pixels of a plainer one if Pillow would misread it."""
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(like or data))).convert("RGB")
    record = {"Name": name, "Width": picture.width, "Height": picture.height}
    record["Sum"] = hashlib.sha256(picture.tobytes()).hexdigest()
    print(json.dumps(record | {"File": base64.b64encode(data).decode()}))


def jpeg(**options):
    return encode("JPEG", optimize=True, **options)


def resampled(data, old, new):
    """Changes how the first channel is sampled, for layouts that Pillow does not write."""
    return data.replace(bytes([3, 1, old]), bytes([3, 1, new]), 1)


def without_codes(data):
    """Cuts out the Huffman tables, as webcams do."""
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]


def deep_png(*samples):
    """Returns one row of 16-bit RGBA, which Pillow does not write."""
    chunks = [
        b"IHDR" + struct.pack(">II5B", len(samples) // 4, 1, 16, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(struct.pack(f">x{len(samples)}H", *samples)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def main():
    for sampling in ["4:4:4", "4:2:2", "4:2:0"]:
        case(f"JPEG {sampling}", jpeg(subsampling=sampling))
        case(f"narrow JPEG {sampling}", jpeg(subsampling=sampling, size=(4, 9)))
    case("JPEG 4:4:0", resampled(jpeg(subsampling="4:2:2", size=(30, 30)), 0x21, 0x12))
    case("JPEG 4:1:1", resampled(jpeg(subsampling="4:2:0", size=(30, 30)), 0x22, 0x41))
    case("progressive JPEG", jpeg(progressive=True, quality=90))
    case("JPEG with restarts", jpeg(restart_marker_blocks=1, subsampling="4:4:4"))
    case("progressive JPEG with restarts", jpeg(progressive=True, restart_marker_blocks=2))
    case("JPEG with 16-bit steps", jpeg(qtables=[[16] + [300] * 63]))
    case("grey JPEG", jpeg(mode="L"))
    case("JPEG in RGB", jpeg(keep_rgb=True))
    inks = jpeg(mode="CMYK", size=(9, 9))
    case("JPEG in CMYK", inks)
    transform = inks.index(b"Adobe") + 11
    case("JPEG in YCCK", inks[:transform] + b"\2" + inks[transform + 1 :])
    case("lossy WebP", encode("WEBP"))
    case("lossy WebP with alpha", encode("WEBP", "RGBA", (20, 13)))
    case("lossless WebP", encode("WEBP", size=(5, 3), lossless=True))
    for kind in ["PNG", "BMP", "TIFF"]:
        case(kind, encode(kind, size=(5, 3)))
    case("P1", b"P1 # a comment\n3 2\n010\n1 1 0")
    case("P2", b"P2 3 1 10 0 3 10")
    case("P3", b"P3\n1 2\n# another\n1000\n1 500 1000\n7 8 9\n")
    for name, mode in {"P4": "1", "P5": "L", "P6": "RGB"}.items():
        case(name, encode("PPM", mode, (11, 2)))
    case("P6 of 16 bits", b"P6 1 1 65535\n\x20\x0a\x80\x00\xff\xff")
    case("P6 with CR LF", b"P6\r\n# a comment\r\n1 1\r\n255\r\nabc", like=b"P6 1 1 255 abc")
    case("P5 with CR, and then a sample like LF", b"P5\r2 1\r255\r\na")
    case("P5 with a last comment", b"P5 2 1 255# a comment\nab", like=b"P5 2 1 255 ab")
    case("JPEG without Huffman tables", without_codes(encode("JPEG", size=(16, 9))))
    case(
        "transparent PNG of 16 bits", deep_png(0x1234, 0x8000, 0xFFFF, 0, 0x1234, 0x8000, 0xFFFF, 3)
    )
    for group in ["group3", "group4"]:
        for zero, name in enumerate(["white", "black"]):
            case(
                f"TIFF in {group}, where zero is {name}",
                encode("TIFF", "1", (11, 3), compression=group, tiffinfo={262: zero}),
            )
    for value in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = value
        for kind in ["JPEG", "PNG", "WEBP", "TIFF"] if value == 6 else ["PNG"]:
            case(f"{kind} in orientation {value}", encode(kind, size=(5, 3), exif=exif))
    for kind in ["JPEG", "WEBP"]:
        case(f"{kind} turned by XMP", encode(kind, size=(5, 3), xmp=b'<x tiff:Orientation="8"/>'))
    for mode in ["RGBA", "LA", "P"]:
        case(f"PNG in {mode}", encode("PNG", mode, (5, 3)))


if __name__ == "__main__":
    main()
