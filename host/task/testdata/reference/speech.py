"""Whisper's transcripts of speech that espeak-ng has made, and recordings in every format."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import transformers as tf
from scipy.signal import resample_poly

import cases

TARGET, RATE = "openai/whisper-tiny", 16000
SHORT = "The quick brown fox jumps over the lazy dog. Then it runs back into the forest."
GERMAN = "Guten Morgen. Heute ist das Wetter sehr schön, und wir gehen in den Park."
LONG = """Every morning the old man walked down to the harbour, and looked at the boats.
He had been a sailor for forty years, and he knew the name of every island on the coast.
When the weather was good, the children came to listen to his stories.
He told them about storms, and about the cities that he had seen on the other side of the world.
In the winter he stayed at home, and built small ships out of wood.
His daughter sold them at the market on Saturday.
One day a letter arrived from a friend, and he decided to go to sea once more.
The whole village came to the shore, and waved until the sail was out of sight."""


def speak(path: Path, text: str, voice: str) -> Path:
    subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", path, text], check=True)
    samples, rate = soundfile.read(path)
    soundfile.write(path, 0.8 * resample_poly(samples, RATE, rate), RATE, "PCM_16")
    return path


@cache
def load() -> tuple[Any, Any]:
    model = tf.WhisperForConditionalGeneration.from_pretrained(TARGET)
    return tf.WhisperProcessor.from_pretrained(TARGET), model


def transcript(folder: Path, name: str, path: Path, **settings: Any) -> None:
    processor, model = load()
    samples, _ = soundfile.read(path, dtype="float32")
    long = len(samples) > 30 * RATE
    whole = {"truncation": False, "padding": "longest"} if long else {}
    features = processor(samples, sampling_rate=RATE, return_tensors="pt", **whole).input_features
    options = {"temperature": 0.0, **settings}
    timed = options.pop("timestamps", long)
    if "prompt" in options:
        options["prompt_ids"] = processor.get_prompt_ids(options.pop("prompt"), return_tensors="pt")
    found = model.generate(features, return_timestamps=timed, return_segments=True, **options)
    segments = found["segments"][0]
    texts = [processor.decode(s["tokens"], skip_special_tokens=True) for s in segments]
    language = processor.decode(model.detect_language(features)).strip("<|>")
    outputs: dict[str, Any] = {"text": ["".join(texts).strip()], "segment": texts}
    outputs["language"] = [settings.get("language", language)]
    if timed:
        outputs |= {side: [float(s[side]) for s in segments] for side in ["start", "end"]}
    cases.write(folder, f"whisper-{name}", TARGET, "", {"audio": [str(path)]}, outputs, settings)


def formats(folder: Path, path: Path) -> None:
    """For package sound: files, the samples that libsndfile reads of them, and spectrograms."""
    speech, listed = soundfile.read(path)[0][: 2 * RATE], []

    def add(file: Path, want: Any, tolerance: float, bands: int = 0) -> None:
        numbers = folder / f"{len(listed)}.f32"
        np.asarray(want, "<f4").tofile(numbers)
        listed.append(
            {"File": str(file), "Want": str(numbers), "Tolerance": tolerance, "Bands": bands}
        )

    pcm = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "ULAW"]
    kinds = [("WAV", subtype, 8000, 2) for subtype in pcm]
    kinds += [("WAVEX", "PCM_24", 48000, 6), ("WAVEX", "FLOAT", 96000, 3)]
    kinds += [("RF64", "PCM_16", 22050, 1), ("FLAC", "PCM_S8", 11025, 1)]
    kinds += [("FLAC", "PCM_16", 24000, 2), ("FLAC", "PCM_24", 44100, 6)]
    for rate in [16000, 22050, 24000, 32000, 44100, 48000]:
        kinds += [("MP3", "MPEG_LAYER_III", rate, channels) for channels in [1, 2]]
    for rate, channels in [(8000, 1), (16000, 2), (44100, 1), (44100, 2), (48000, 6), (96000, 3)]:
        kinds += [("OGG", "VORBIS", rate, channels)]
    for kind, subtype, rate, channels in kinds:
        file = folder / f"{subtype}-{rate}-{channels}.{kind}"
        one = resample_poly(speech, rate, RATE)
        all_channels = np.stack([np.roll(one, 9 * i) / (i + 1) for i in range(channels)], 1)
        soundfile.write(file, all_channels, rate, subtype, format=kind)
        add(file, soundfile.read(file, always_2d=True)[0].mean(1), 1e-4 if kind == "MP3" else 1e-6)
    for bands, samples in [(80, speech), (128, np.tile(speech, 16)[:-77])]:
        file, extractor = folder / f"mel-{bands}.wav", tf.WhisperFeatureExtractor(bands)
        soundfile.write(file, samples, RATE, "FLOAT")
        features = extractor(samples, sampling_rate=RATE, truncation=False).input_features[0]
        add(file, features.T, 1e-4, bands)
    (folder / "sounds.json").write_text(json.dumps(listed))


def write(folder: Path) -> None:
    short, long = speak(folder / "short.wav", SHORT, "en"), speak(folder / "long.wav", LONG, "en")
    german = speak(folder / "german.wav", GERMAN, "de")
    assert soundfile.info(long).duration > 35
    formats(folder, short)
    transcript(folder, "short", short)
    transcript(folder, "timed", short, timestamps=True, prompt="A story about Reynard.")
    transcript(folder, "german", german)
    transcript(folder, "translated", german, language="de", task="translate")
    transcript(folder, "long", long)
    doubts = {"no_speech_threshold": 0.6, "logprob_threshold": -1.0}
    transcript(folder, "conditioned", long, condition_on_prev_tokens=True, prompt="Ahoy.", **doubts)
