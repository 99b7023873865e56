"""The models. Adding one is one entry in MODELS."""

from dataclasses import dataclass

from inputs import IMAGE, IMAGE_224, TEXT, Interface, Shape


@dataclass(frozen=True)
class Download:
    """An ONNX file on the Hugging Face Hub."""

    repo: str
    path: str


@dataclass(frozen=True)
class Transformers:
    """A checkpoint on the Hub, and the class in `transformers` that loads it."""

    repo: str
    loader: str


@dataclass(frozen=True)
class Timm:
    """A `timm` checkpoint, and a `torchvision` network to seed if it cannot be fetched."""

    repo: str
    stand_in: str | None = None


@dataclass(frozen=True)
class Model:
    source: Download | Transformers | Timm
    interface: Interface
    timed: list[Shape]


ONE_IMAGE: list[Shape] = [(1, 224, 224)]

MODELS = {
    "minilm": Model(
        Download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        TEXT,
        [(1, 16), (1, 128), (32, 128)],
    ),
    "bert-base": Model(
        Transformers("google-bert/bert-base-uncased", "AutoModel"),
        TEXT,
        [(1, 128)],
    ),
    "vit-base": Model(
        Transformers("google/vit-base-patch16-224", "AutoModelForImageClassification"),
        IMAGE_224,
        ONE_IMAGE,
    ),
    "resnet18": Model(Timm("timm/resnet18.a1_in1k"), IMAGE, ONE_IMAGE),
    "resnet50": Model(Timm("timm/resnet50.a1_in1k"), IMAGE, ONE_IMAGE),
    "mobilenetv2": Model(Timm("timm/mobilenetv2_100.ra_in1k", "mobilenet_v2"), IMAGE, ONE_IMAGE),
}
