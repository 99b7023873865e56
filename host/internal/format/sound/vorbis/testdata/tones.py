"""Writes tones.ogg, with libvorbis."""

from pathlib import Path

import numpy as np
import soundfile

RATE = 22050
index = np.arange(5001)[:, None]
tones = np.sin(2 * np.pi * index / RATE * [440, 1500]) * [0.5, 0.3] * (index >= 2000)
soundfile.write(Path(__file__).with_suffix(".ogg"), tones, RATE, compression_level=0.2)
