"""Prints the faster of ONNX Runtime and PyTorch on the GPU: peer.py MODEL BATCH TOKENS.

Like Tenon's, each time runs from inputs in the machine's memory to outputs there. PyTorch cannot
read ONNX, so it runs the same architecture with random weights.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

Run = Callable[[], object]
IMAGE = (3, 224, 224)
# Layers, width and heads.
ENCODERS = {"minilm": (6, 384, 12), "bert-base": (12, 768, 12), "vit-base": (12, 768, 12)}
RESNETS = {"resnet18": [2, 2, 2, 2], "resnet50": [3, 4, 6, 3]}


def milliseconds(run: Run) -> float:
    for _ in range(3):
        run()
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def onnxruntime_run(model: Path, batch: int, tokens: int, provider: tuple[str, object]) -> Run:
    np, ort = importlib.import_module("numpy"), importlib.import_module("onnxruntime")
    session = ort.InferenceSession(model, providers=[provider])
    if provider[0] not in session.get_providers():
        raise RuntimeError(f"it cannot start its {provider[0]}")
    if tokens:
        feed = {x.name: np.ones((batch, tokens), np.int64) for x in session.get_inputs()}
    else:
        feed = {"pixel_values": np.random.default_rng(0).random((batch, *IMAGE), np.float32)}
    return lambda: session.run(None, feed)


def network(name: str, tokens: int) -> Any:  # noqa: ANN401
    torch = importlib.import_module("torch")
    nn = torch.nn

    def module(forward: Callable[[Any], Any], *parts: object) -> Any:  # noqa: ANN401
        joined = nn.ModuleList(parts)
        joined.forward = forward
        return joined

    def conv(before: int, after: int, side: int, stride: int = 1) -> list[Any]:
        return [nn.Conv2d(before, after, side, stride, side // 2), nn.ReLU(inplace=True)]

    def block(before: int, width: int, after: int, stride: int) -> Any:  # noqa: ANN401
        if after == width:
            layers = conv(before, width, 3, stride) + conv(width, after, 3)
        else:
            layers = conv(before, width, 1) + conv(width, width, 3, stride) + conv(width, after, 1)
        body = nn.Sequential(*layers[:-1])
        skip = nn.Identity() if before == after else conv(before, after, 1, stride)[0]
        return module(lambda x: body(x).add_(skip(x)).relu_(), body, skip)

    if name in RESNETS:
        stack, before = [*conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
        for stage, count in enumerate(RESNETS[name]):
            width = 64 << stage
            after = 4 * width if name == "resnet50" else width
            for i in range(count):
                stack.append(block(before, width, after, 2 if stage and not i else 1))
                before = after
        return nn.Sequential(*stack, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(before, 1000))

    depth, width, heads = ENCODERS[name]
    layer = nn.TransformerEncoderLayer(
        width, heads, 4 * width, 0, "gelu", batch_first=True, norm_first=not tokens
    )
    encoder = nn.TransformerEncoder(layer, depth, enable_nested_tensor=False)
    if tokens:
        return nn.Sequential(nn.Embedding(30522, width), nn.LayerNorm(width), encoder)
    patches, head = nn.Conv2d(3, width, 16, 16), nn.Linear(width, 1000)
    return module(lambda x: head(encoder(patches(x).flatten(2).mT)[:, 0]), patches, encoder, head)


def pytorch_times(name: str, batch: int, tokens: int, device: str) -> dict[str, float]:
    torch = importlib.import_module("torch")
    model = network(name, tokens).eval().to(device)
    x = torch.ones(batch, tokens, dtype=torch.int64) if tokens else torch.rand(batch, *IMAGE)
    torch.backends.cudnn.benchmark = True
    times = {}
    for precision in ("float32", "tf32"):
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        with torch.inference_mode():
            times[precision] = milliseconds(lambda: model(x.to(device)).cpu())
    with torch.inference_mode(), torch.autocast(device, torch.float16):
        times["float16"] = milliseconds(lambda: model(x.to(device)).cpu())
    return times


def decoder_step(config: dict[str, int], batch: int, tokens: int, device: str) -> Run:
    """Returns a step of a Llama in bfloat16, with merged products, a fixed cache and a graph."""
    torch = importlib.import_module("torch")
    functional = torch.nn.functional
    width, inner = config["hidden_size"], config["intermediate_size"]
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]
    size = width // heads

    def draw(*shape: int) -> Any:  # noqa: ANN401
        return torch.randn(*shape, device=device, dtype=torch.bfloat16) / shape[-1] ** 0.5

    def norm(x: Any) -> Any:  # noqa: ANN401
        return functional.rms_norm(x, (width,), scale, 1e-5)

    table, scale = draw(config["vocab_size"], width), draw(width)
    cos, sin = draw(size), draw(size)
    matrices = ((heads + 2 * groups) * size, width), (width, width), (2 * inner, width)
    shapes = (*matrices, (width, inner), (2, batch, groups, tokens, size))
    layers = [[draw(*shape) for shape in shapes] for _ in range(config["num_hidden_layers"])]
    ids = torch.zeros(batch, dtype=torch.int64, device=device)

    def step() -> None:
        x = table[ids]
        for qkv, out, gate_up, down, cache in layers:
            y = functional.linear(norm(x), qkv).view(batch, -1, size)
            qk = y[:, :-groups] * cos + y[:, :-groups].roll(size // 2, -1) * sin
            cache[0, :, :, -1], cache[1, :, :, -1] = qk[:, heads:], y[:, -groups:]
            q = qk[:, :heads].reshape(batch, groups, -1, size)
            attended = functional.scaled_dot_product_attention(q, cache[0], cache[1])
            x = x.addmm(attended.reshape(batch, width), out.T)
            gate, up = functional.linear(norm(x), gate_up).chunk(2, -1)
            x = x.addmm(functional.silu(gate) * up, down.T)
        ids.copy_(functional.linear(norm(x), table).argmax(-1))

    launch: Run = step
    if device == "cuda":
        step()  # Libraries must load outside a capture.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        launch = graph.replay

    # A graph does not keep its tensors alive, and step does.
    def run(_keep: Run = step) -> object:
        launch()
        return ids.cpu()

    return run


def pytorch_peer(model: Path, batch: int, tokens: int, device: str = "cuda") -> dict[str, float]:
    if not model.is_dir():
        return pytorch_times(model.stem, batch, tokens, device)
    config = json.loads((model / "config.json").read_text())
    # Tenon's context grows by 128 tokens while it is timed.
    return {"bfloat16": milliseconds(decoder_step(config, batch, tokens + 64, device))}


def onnxruntime_peer(model: Path, batch: int, tokens: int) -> dict[str, float]:
    times = {}
    for precision, tf32 in {"float32": "0", "tf32": "1"}.items():  # Its default is TF32.
        provider = ("CUDAExecutionProvider", {"use_tf32": tf32})
        times[precision] = milliseconds(onnxruntime_run(model, batch, tokens, provider))
    return times


def main(model: Path, batch: int, tokens: int) -> dict[str, object]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Importing PyTorch first also loads the CUDA libraries that ONNX Runtime looks for.
    torch = importlib.import_module("torch") if find_spec("torch") else None
    ort = importlib.import_module("onnxruntime") if find_spec("onnxruntime") else None
    peers: dict[str, Callable[[Path, int, int], dict[str, float]]] = {}
    if ort and "CUDAExecutionProvider" in ort.get_available_providers() and model.is_file():
        peers[f"ONNX Runtime {ort.__version__}"] = onnxruntime_peer
    if torch and torch.cuda.is_available():
        peers[f"PyTorch {torch.__version__}"] = pytorch_peer
    results: list[tuple[float, str, str]] = []
    for name, peer in peers.items():
        try:
            results += [(ms, kind, name) for kind, ms in peer(model, batch, tokens).items()]
        except Exception as error:  # The other peer may still run.
            print(f"{name} failed: {error}", file=sys.stderr)
    slowest_first = sorted(results, reverse=True)
    return {kind: {"name": name, "milliseconds": ms} for ms, kind, name in slowest_first}


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
