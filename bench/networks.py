"""Networks with seeded random weights, for architectures that have no checkpoint on the Hub."""

import torch
import torchvision
from torch import nn
from torch.nn import functional

from inputs import VOCABULARY, images


class Tagger(nn.Module):
    """A two-way LSTM over the unpadded part of each text, and then a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 64)
        self.lstm = nn.LSTM(64, 96, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(192, 48, batch_first=True)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.lstm(self.embedding(ids))[0] * mask.unsqueeze(2).float()
        return self.gru(states)[0].log_softmax(2)


class UNet(nn.Module):
    """Three levels, which go up by a transposed convolution and a resize to the skip's size."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(self.block(a, b) for a, b in [(3, 16), (16, 32), (32, 64)])
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (32, 16))
        self.up = nn.ModuleList(self.block(2 * n, n) for n in (32, 16))
        self.head = nn.Conv2d(16, 5, 1)

    @staticmethod
    def block(takes: int, gives: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(takes, gives, 3, padding=1, padding_mode="reflect"),
            nn.GroupNorm(4, gives),
            nn.SiLU(),
            nn.Conv2d(gives, gives, 3, padding=1),
            nn.BatchNorm2d(gives),
            nn.LeakyReLU(),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            skip = skips.pop()
            x = functional.interpolate(grow(x), skip.shape[2:], mode="bilinear")
            x = block(torch.cat([x, skip], 1))
        return self.head(x)


class Detector(nn.Module):
    """Faster R-CNN with a feature pyramid, for one image."""

    def __init__(self) -> None:
        super().__init__()
        self.network = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
            weights_backbone=None, num_classes=5, box_detections_per_img=10
        )
        # Scores must be well apart, or rounding would decide which boxes are kept.
        nn.init.normal_(self.network.rpn.head.cls_logits.weight, std=0.1)
        nn.init.normal_(self.network.roi_heads.box_predictor.cls_score.weight, std=0.1)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        found = self.network([pixels[0]])[0]
        return found["boxes"], found["scores"], found["labels"]


OWN: dict[str, type[nn.Module]] = {"tagger": Tagger, "unet": UNet, "detector": Detector}


def seeded(name: str) -> nn.Module:
    """Returns a network with random weights whose output depends on its input."""
    torch.manual_seed(0)
    network = OWN[name]() if name in OWN else torchvision.models.get_model(name)
    for key, parameter in network.named_parameters():
        if key.endswith("layer_scale"):  # ConvNeXt's start so small that they hide its blocks.
            nn.init.uniform_(parameter, 0.5, 1.5)
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = None  # Take the statistics from the calibration batch alone.
        nn.init.uniform_(norm.weight, 0.5, 1.5)
        nn.init.uniform_(norm.bias, 0.0, 1.0)
    # With the initial statistics, activations fade to nothing within a few blocks.
    if norms:
        trunk = network.network.backbone if isinstance(network, Detector) else network
        with torch.no_grad():
            trunk.train()(torch.from_numpy(images((16, 160, 160))["pixel_values"]))
    return network
