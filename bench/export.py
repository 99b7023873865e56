"""Makes a model's ONNX files. Run as `export.py NAME FOLDER`, so that PyTorch's memory is freed.

FOLDER gets NAME.onnx, NAME.dynamo.onnx with its external data if the source is a PyTorch
checkpoint, and weights.txt, which says where the weights came from.
"""

import shutil
import sys
from pathlib import Path

import huggingface_hub
import timm
import torch
import torchvision
import transformers

from inputs import Interface, images
from models import MODELS, Download, Timm, Transformers


class OneOutput(torch.nn.Module):
    """Gives a `transformers` model positional inputs and a plain tensor for a result."""

    def __init__(self, model: torch.nn.Module, interface: Interface) -> None:
        super().__init__()
        self.model = model
        self.input_names = list(interface.example)
        self.output_name = interface.output

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.input_names, inputs, strict=True)))[self.output_name]


def seeded(name: str) -> torch.nn.Module:
    """Returns a `torchvision` network with random weights whose output depends on its input."""
    torch.manual_seed(0)
    network = torchvision.models.get_model(name)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = None  # Take the statistics from the calibration batch alone.
            torch.nn.init.uniform_(norm.weight, 0.5, 1.5)
            torch.nn.init.uniform_(norm.bias, 0.0, 1.0)
    # With the initial statistics, activations fade to nothing within a few blocks.
    with torch.no_grad():
        network.train()(torch.from_numpy(images((16, 160, 160))["pixel_values"]))
    return network


def load(source: Transformers | Timm, interface: Interface) -> tuple[torch.nn.Module, str]:
    """Returns the network, and where its weights came from."""
    if isinstance(source, Transformers):
        model = getattr(transformers, source.loader).from_pretrained(source.repo)
        return OneOutput(model, interface), source.repo
    try:
        return timm.create_model(f"hf-hub:{source.repo}", pretrained=True), source.repo
    except OSError:
        if source.stand_in is None:
            raise
        note = f"torchvision's {source.stand_in}, seeded ({source.repo} could not be fetched)"
        return seeded(source.stand_in), note


def export(network: torch.nn.Module, interface: Interface, path: Path) -> None:
    """Exports with TorchScript to path, and with dynamo beside it."""
    names = list(interface.example)
    example = tuple(map(torch.from_numpy, interface.example.values()))
    signature = {"input_names": names, "output_names": [interface.output]}
    axes = dict.fromkeys(names, interface.input_axes) | {interface.output: interface.output_axes}
    torch.onnx.export(
        network, example, path, dynamo=False, opset_version=17, dynamic_axes=axes, **signature
    )
    shapes = tuple(interface.input_axes for _ in names)
    torch.onnx.export(
        network,
        example,
        path.with_suffix(".dynamo.onnx"),
        dynamo=True,
        external_data=True,
        dynamic_shapes=(shapes,) if isinstance(network, OneOutput) else shapes,
        **signature,
    )


def main(name: str, folder: Path) -> None:
    model = MODELS[name]
    path = folder / f"{name}.onnx"
    if isinstance(model.source, Download):
        shutil.copyfile(huggingface_hub.hf_hub_download(model.source.repo, model.source.path), path)
        weights = f"hf://{model.source.repo}/{model.source.path}"
    else:
        network, weights = load(model.source, model.interface)
        export(network.eval(), model.interface, path)
    (folder / "weights.txt").write_text(weights)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
