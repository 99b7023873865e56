"""What each family of models takes and gives, and the shapes that it is checked at."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import inputs
from inputs import Shape, Tensors, label, noise

Axes = dict[int, str]

BATCH: Axes = {0: "batch"}
SEQUENCE: Axes = {0: "batch", 1: "sequence"}
PICTURE: Axes = {0: "batch", 2: "height", 3: "width"}

# An input PAST + x that a feed leaves out is the output PRESENT + x of the run before.
PAST, PRESENT = "past_key_values.", "present."
# Likewise, any other input x that it leaves out is the output NEXT + x.
NEXT = "next."


@dataclass(frozen=True)
class Interface:
    make: Callable[[Shape], Tensors]
    checked: list[Shape]
    # The rest is for exporting: the free axes of each tensor, and the inputs to trace,
    # in which a size of 1 or a full mask would be specialised.
    inputs: dict[str, Axes] = field(default_factory=dict)
    outputs: dict[str, Axes] = field(default_factory=dict)
    example: Callable[[], Tensors] = dict
    more_checks: Callable[[], dict[str, Tensors]] = dict

    def checks(self) -> dict[str, Tensors]:
        """Returns every input that answers are compared at, by label, in the order to run."""
        return {label(shape): self.make(shape) for shape in self.checked} | self.more_checks()


def padded_texts() -> dict[str, Tensors]:
    shapes = [(1, 16), (5, 33), (8, 128)]
    return {f"{label(shape)} padded": inputs.tokens(shape, padded=True) for shape in shapes}


TEXT = Interface(
    inputs.tokens,
    [(1, 1), (3, 1), (1, 7), (1, 128), (2, 49), (1, 512)],
    dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], SEQUENCE),
    {"last_hidden_state": SEQUENCE},
    lambda: inputs.tokens((2, 19), padded=True),
    padded_texts,
)
WORDS = Interface(
    inputs.words,
    [(1, 1), (1, 23), (3, 70)],
    dict.fromkeys(["input_ids", "attention_mask"], SEQUENCE),
    {"last_hidden_state": SEQUENCE},
    lambda: inputs.words((2, 19)),
)
TRANSLATION = Interface(
    inputs.translation,
    [(1, 12, 1), (1, 12, 12), (3, 40, 7)],
    WORDS.inputs | {"decoder_input_ids": {0: "batch", 1: "target"}},
    {"logits": {0: "batch", 1: "target"}},
    lambda: inputs.translation((2, 19, 5)),
)


def vision(
    checked: list[Shape], free: Axes = PICTURE, outputs: dict[str, Axes] | None = None
) -> Interface:
    size = (224, 256) if free == PICTURE else checked[0][1:]
    return Interface(
        inputs.images,
        checked,
        {"pixel_values": free},
        outputs or {"logits": BATCH},
        lambda: inputs.images((2, *size)),
    )


IMAGE = vision([(1, 224, 224), (3, 224, 224), (1, 32, 32), (2, 97, 97), (1, 161, 250), (5, 75, 43)])
IMAGE_224 = vision([(1, 224, 224), (2, 224, 224), (3, 224, 224)], BATCH)
ANY_PICTURES: list[Shape] = [(1, 224, 224), (2, 97, 130), (1, 161, 250)]
PATCHES = vision(ANY_PICTURES, outputs={"last_hidden_state": SEQUENCE})
SEGMENTS = vision(ANY_PICTURES, outputs={"logits": PICTURE})
QUERIES = vision(ANY_PICTURES, outputs={"logits": BATCH, "pred_boxes": BATCH})
DETECTIONS = replace(
    vision(
        [(1, 224, 224), (1, 161, 250)],
        {2: "height", 3: "width"},
        {name: {0: "found"} for name in ("boxes", "scores", "labels")},
    ),
    example=lambda: inputs.images((1, 224, 256)),
)

SPECTROGRAM = Interface(
    lambda shape: {"input_features": noise(*shape, 80, 3000)},
    [(1,), (2,)],
    {"input_features": BATCH},
    {"last_hidden_state": BATCH},
    lambda: {"input_features": noise(2, 80, 3000)},
)
WAVEFORM = Interface(
    lambda shape: {"input_values": noise(*shape)},
    [(1, 16000), (2, 5555)],
    {"input_values": {0: "batch", 1: "samples"}},
    {"logits": SEQUENCE},
    lambda: {"input_values": noise(2, 4000)},
)
PHONEMES = Interface(inputs.phonemes, [(9,), (30,)])
TABLE = Interface(inputs.table, [(1,), (200,)])
FEATURES = Interface(inputs.features, [(1,), (200,)])
SERIES = Interface(lambda shape: {"x": noise(*shape, 64)}, [])
STREAM = Interface(inputs.chunk, [(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)])
VECTOR = Interface(lambda shape: {"x": noise(*shape)}, [])


def decoder(layers: int, heads: int, encoded: int = 0) -> Interface:
    """Describes a decoder with a key-value cache, in Optimum's names.

    Its shapes are (batch, new tokens, earlier tokens), so (b, n, 0) starts a text. If encoded is
    not 0, the decoder also attends to an encoder's states of that width.
    """
    entries = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]

    def cache(batch: int, past: int) -> Tensors:
        return {PAST + entry: noise(batch, heads, past, 64) for entry in entries}

    def make(shape: Shape) -> Tensors:
        batch, _, past = shape
        heard = {"encoder_hidden_states": noise(batch, 1500, encoded)} if encoded else {}
        return inputs.continuation(shape) | heard | ({} if past else cache(batch, 0))

    return Interface(
        make,
        [(1, 9, 0), (1, 1, 9), (1, 1, 10), (1, 4, 11), (1, 1, 0), (1, 1, 1), (2, 5, 0), (2, 1, 5)],
        {"input_ids": SEQUENCE, "attention_mask": {0: "batch", 1: "total"}}
        | {"position_ids": SEQUENCE}
        | ({"encoder_hidden_states": BATCH} if encoded else {})
        | {PAST + entry: {0: "batch", 2: "past"} for entry in entries},
        {"logits": SEQUENCE} | {PRESENT + entry: {0: "batch", 2: "total"} for entry in entries},
        lambda: make((2, 3, 4)) | cache(2, 4),
    )
