"""Loads PyTorch's networks, and exports them."""

from pathlib import Path
from typing import Any

import timm
import torch
import transformers

from interfaces import PAST, Interface
from models import Model, Seeded, Timm, Transformers
from networks import seeded


class Positional(torch.nn.Module):
    """Gives a `transformers` model plain tensors for inputs and outputs, its cache included."""

    def __init__(self, model: torch.nn.Module, interface: Interface) -> None:
        super().__init__()
        self.model = model
        self.interface = interface

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        named: dict[str, Any] = dict(zip(self.interface.inputs, inputs, strict=True))
        past = [named.pop(name) for name in self.interface.inputs if name.startswith(PAST)]
        if not past:
            result = self.model(**named)
            return tuple(result[name] for name in self.interface.outputs)
        cache = transformers.DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        logits = self.decode(named, cache)
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    def decode(self, named: dict[str, Any], cache: transformers.Cache) -> torch.Tensor:
        if "encoder_hidden_states" not in named:
            return self.model(**named, past_key_values=cache, use_cache=True).logits
        both = transformers.EncoderDecoderCache(cache, transformers.DynamicCache())
        states = self.model.get_decoder()(**named, past_key_values=both, use_cache=True)
        return self.model.get_output_embeddings()(states.last_hidden_state)


def load(source: Transformers | Timm | Seeded, interface: Interface) -> tuple[torch.nn.Module, str]:
    """Returns the network, and where its weights came from."""
    if isinstance(source, Seeded):
        return seeded(source.name), f"{source.name}, with seeded random weights"
    if isinstance(source, Transformers):
        model = getattr(transformers, source.loader).from_pretrained(
            source.repo, attn_implementation=source.attention, dtype=torch.float32
        )
        return Positional(model.get_submodule(source.part), interface), source.repo
    try:
        return timm.create_model(f"hf-hub:{source.repo}", pretrained=True), source.repo
    except OSError:
        if source.stand_in is None:
            raise
        note = f"torchvision's {source.stand_in}, seeded ({source.repo} could not be fetched)"
        return seeded(source.stand_in), note


def export(network: torch.nn.Module, model: Model, path: Path) -> None:
    """Exports to path. If both exporters are wanted, dynamo's file goes beside it."""
    inputs, outputs, feed = (
        model.interface.inputs,
        model.interface.outputs,
        model.interface.example(),
    )
    example = tuple(torch.from_numpy(feed[name]) for name in inputs)
    names = {"input_names": list(inputs), "output_names": list(outputs)}
    if model.opset:
        torch.onnx.export(
            network.eval(),
            example,
            path,
            dynamo=False,
            opset_version=model.opset,
            dynamic_axes=inputs | outputs,
            **names,
        )
        path = path.with_suffix(".dynamo.onnx")
    if model.dynamo:
        shapes = tuple(inputs.values())
        torch.onnx.export(
            network.eval(),
            example,
            path,
            dynamo=True,
            external_data=True,
            dynamic_shapes=(shapes,) if isinstance(network, Positional) else shapes,
            **names,
        )
