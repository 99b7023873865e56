"""Trains the digit classifier on digits that it draws itself, and writes digits.onnx beside it.

Needs numpy, onnx and torch; bench/requirements.txt has their versions.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from drawing import SIZE, drawings

EPOCHS = 6
BATCH = 128


def train(rng: np.random.Generator) -> nn.Sequential:
    images, digits = map(torch.from_numpy, drawings(rng, 30_000))
    network = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * (SIZE // 4) ** 2, 48),
        nn.ReLU(),
        nn.Linear(48, 10),
    )
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(digits)).split(BATCH)]
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for batch in batches:
        optimiser.zero_grad()
        # Smoothing keeps the runners-up readable, and the model modest about scribbles.
        logits = network(images[batch, None])
        nn.functional.cross_entropy(logits, digits[batch], label_smoothing=0.02).backward()
        optimiser.step()
        schedule.step()
    return network


def to_onnx(network: nn.Sequential) -> onnx.ModelProto:
    """Writes the graph out node by node, which keeps an exporter's metadata out of the file."""
    operators: dict[type, tuple[str, dict[str, int | list[int]]]] = {
        nn.Conv2d: ("Conv", {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}),
        nn.ReLU: ("Relu", {}),
        nn.MaxPool2d: ("MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        nn.Flatten: ("Flatten", {}),
        nn.Linear: ("Gemm", {"transB": 1}),
    }
    constants = {"channel_axis": np.array([1], np.int64)}
    nodes = [helper.make_node("Unsqueeze", ["image", "channel_axis"], ["planes"])]
    for index, layer in enumerate(network):
        operator, attributes = operators[type(layer)]
        name = f"{operator.lower()}{index}"
        weights = {f"{name}.{key}": value.numpy() for key, value in layer.state_dict().items()}
        constants |= weights
        nodes.append(
            helper.make_node(operator, [*nodes[-1].output, *weights], [name], **attributes)
        )
    nodes.append(helper.make_node("Softmax", nodes[-1].output, ["probabilities"]))
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", SIZE, SIZE])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(
        graph,
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17)],
        doc_string=f"Reads one digit from a {SIZE}x{SIZE} image in which ink is 1 and paper is 0.",
    )


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The order of sums, and so the weights, would vary with the cores.
    rng = np.random.default_rng(0)
    network = train(rng)

    images, digits = map(torch.from_numpy, drawings(rng, 2000))
    correct = int((network(images[:, None]).argmax(1) == digits).sum())
    print(f"read {correct} of {len(digits)} held-out drawings correctly")

    model = to_onnx(network)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("digits.onnx"))


if __name__ == "__main__":
    main()
