"""The models. Adding one is one entry in MODELS."""

from dataclasses import dataclass, field

import interfaces as takes
from inputs import Shape
from interfaces import Interface


@dataclass(frozen=True)
class Download:
    """An ONNX file on the Hugging Face Hub."""

    repo: str
    path: str


@dataclass(frozen=True)
class Converted:
    """MiniLM through a function of convert.py, unless the Hub has the result at path."""

    function: str
    path: str | None = None


@dataclass(frozen=True)
class Fitted:
    """A scikit-learn model of tabular.py."""

    estimator: str
    maps: bool = True  # Whether a pipeline ends in ZipMap, as it does by default.


@dataclass(frozen=True)
class Transformers:
    """A checkpoint on the Hub, the class in `transformers` that loads it, and a part of it."""

    repo: str
    loader: str = "AutoModel"
    part: str = ""
    attention: str = "sdpa"  # "eager" is the model's own arithmetic, as in older exports.


@dataclass(frozen=True)
class Timm:
    """A `timm` checkpoint, and a network to seed if it cannot be fetched."""

    repo: str
    stand_in: str | None = None


@dataclass(frozen=True)
class Seeded:
    """A network of `torchvision` or of networks.py, with random weights."""

    name: str


@dataclass(frozen=True)
class Stepping:
    """What a function of recurrent.py writes."""

    function: str


class OneNode:
    """A Relu, which takes no time, so that a run shows what the runtime itself costs."""


@dataclass(frozen=True)
class Model:
    source: Download | Converted | Fitted | Transformers | Timm | Seeded | Stepping | OneNode
    interface: Interface
    timed: list[Shape] = field(default_factory=list)
    # PyTorch's networks go through the TorchScript exporter at this opset, if there is one, and
    # through the dynamo exporter at its own.
    opset: int | None = 17
    dynamo: bool = True
    # The float32 model that this one rounds. See agree.py for the bound that follows.
    original: str | None = None


MINILM = "Xenova/all-MiniLM-L6-v2"
ONE_IMAGE: list[Shape] = [(1, 224, 224)]
CAUSAL = "AutoModelForCausalLM"

MODELS = {
    "minilm": Model(
        Download(MINILM, "onnx/model.onnx"), takes.TEXT, [(1, 16), (1, 128), (32, 128)]
    ),
    "bert-base": Model(Transformers("google-bert/bert-base-uncased"), takes.TEXT, [(1, 128)]),
    "vit-base": Model(
        Transformers("google/vit-base-patch16-224", "AutoModelForImageClassification"),
        takes.IMAGE_224,
        ONE_IMAGE,
    ),
    "resnet18": Model(Timm("timm/resnet18.a1_in1k"), takes.IMAGE, ONE_IMAGE),
    "resnet50": Model(Timm("timm/resnet50.a1_in1k"), takes.IMAGE, ONE_IMAGE),
    "mobilenetv2": Model(
        Timm("timm/mobilenetv2_100.ra_in1k", "mobilenet_v2"), takes.IMAGE, ONE_IMAGE
    ),
    # Text
    "minilm-int8": Model(
        Download(MINILM, "onnx/model_quantized.onnx"), takes.TEXT, original="minilm"
    ),
    "minilm-q4": Model(Converted("four_bits", "onnx/model_q4.onnx"), takes.TEXT),
    "minilm-fp16": Model(
        Converted("float16", "onnx/model_fp16.onnx"), takes.TEXT, original="minilm"
    ),
    "minilm-fused": Model(Converted("fused"), takes.TEXT),
    "distilbert": Model(
        Transformers("distilbert/distilbert-base-uncased", attention="eager"),
        takes.WORDS,
        opset=11,
        dynamo=False,
    ),
    "t5-small": Model(
        Transformers("google-t5/t5-small", "AutoModelForSeq2SeqLM", attention="eager"),
        takes.TRANSLATION,
        opset=13,
    ),
    "gpt2": Model(
        Transformers("openai-community/gpt2", CAUSAL, attention="eager"),
        takes.decoder(layers=12, heads=12),
        opset=14,
    ),
    "smollm2": Model(
        Transformers("HuggingFaceTB/SmolLM2-135M-Instruct", CAUSAL),
        takes.decoder(layers=30, heads=3),
        opset=18,
        dynamo=False,
    ),
    "lstm": Model(Seeded("tagger"), takes.WORDS, opset=9, dynamo=False),
    # Speech
    "whisper-encoder": Model(
        Transformers("openai/whisper-tiny", part="encoder"), takes.SPECTROGRAM, opset=14
    ),
    "whisper-decoder": Model(
        Transformers("openai/whisper-tiny", "WhisperForCausalLM"),
        takes.decoder(layers=4, heads=6, encoded=384),
    ),
    "wav2vec2": Model(
        Transformers("facebook/wav2vec2-base-960h", "AutoModelForCTC", attention="eager"),
        takes.WAVEFORM,
        opset=12,
        dynamo=False,
    ),
    "silero-vad": Model(Stepping("silero_vad"), takes.STREAM),
    "piper": Model(
        Download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        takes.PHONEMES,
    ),
    # Images
    "dinov2": Model(Transformers("facebook/dinov2-small"), takes.PATCHES),
    "detr": Model(
        Transformers("facebook/detr-resnet-50", "AutoModelForObjectDetection"),
        takes.QUERIES,
        opset=16,
        dynamo=False,
    ),
    "swin": Model(Seeded("swin_t"), takes.IMAGE_224, dynamo=False),
    "convnext": Model(Seeded("convnext_tiny"), takes.IMAGE, opset=None),
    "efficientnet": Model(Seeded("efficientnet_b0"), takes.IMAGE, opset=10, dynamo=False),
    "shufflenet": Model(Seeded("shufflenet_v2_x1_0"), takes.IMAGE, opset=20, dynamo=False),
    "unet": Model(Seeded("unet"), takes.SEGMENTS, opset=13),
    "faster-rcnn": Model(Seeded("detector"), takes.DETECTIONS, opset=11, dynamo=False),
    # Tables
    "sklearn-forest": Model(Fitted("forest"), takes.TABLE),
    "sklearn-linear": Model(Fitted("linear"), takes.TABLE),
    "sklearn-matrix": Model(Fitted("linear", maps=False), takes.TABLE),
    "sklearn-boosted": Model(Fitted("boosted"), takes.FEATURES),
    # Only for timing
    "one-node": Model(OneNode(), takes.VECTOR),
    "lstm-128": Model(Stepping("lstm"), takes.SERIES),
    "gru-128": Model(Stepping("gru"), takes.SERIES),
    "loop": Model(Stepping("loop"), takes.VECTOR),
}
