"""The detector's network: a MobileNetV3, a feature pyramid, and one anchor-free head at stride 8."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.vision.detector import PRODUCT_SIDE
from skulens_training.backbones.weights import downloading

BACKBONE = "mobilenetv3_large_100.ra_in1k"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_WIDTH, _HEAD_WIDTH = 96, 64


def _conv(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class DetectorNetwork(nn.Module):
    """A class-agnostic dense detector, after FCOS (Tian et al., 2019).

    It maps normalised pixels of shape (batch, 3, height, width) to a logit (batch, 1, height / 8, width / 8) and the
    distances in pixels to a box's four edges (batch, 4, height / 8, width / 8). One level is enough, because photos are
    scaled until their products have the size that it knows.
    """

    def __init__(self, *, pretrained: bool = False) -> None:
        import timm

        super().__init__()
        with downloading(BACKBONE):
            published = timm.create_model(BACKBONE, pretrained=pretrained)
        # The stem's edges and colours need no training, and would take a third of a step's time.
        self.stem = nn.Sequential(published.conv_stem, published.bn1, *published.blocks[:2]).requires_grad_(False)
        self.backbone = nn.ModuleList([published.blocks[2], published.blocks[3:5], published.blocks[5]])
        self.laterals = nn.ModuleList([_conv(40, _HEAD_WIDTH, 1), _conv(112, _WIDTH, 1), _conv(160, _WIDTH, 1)])
        self.context = nn.ModuleList([_conv(_WIDTH, _WIDTH), _conv(_WIDTH, _WIDTH, dilation=2), _conv(_WIDTH, _WIDTH)])
        self.narrow = _conv(_WIDTH, _HEAD_WIDTH, 1)
        self.head = nn.Sequential(_conv(_HEAD_WIDTH, _HEAD_WIDTH), _conv(_HEAD_WIDTH, _HEAD_WIDTH))
        self.predict = nn.Conv2d(_HEAD_WIDTH, 5, 3, padding=1)
        nn.init.normal_(self.predict.weight, std=0.005)
        self.predict.bias = nn.Parameter(torch.tensor([-2.5, 0, 0, 0, 0]))

    def train(self, mode: bool = True) -> Self:
        """Set the mode of all but the stem, which keeps its published statistics."""
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return each cell's logit and distances."""
        features, levels = self.stem(pixels), []
        for stage, lateral in zip(self.backbone, self.laterals, strict=True):
            features = stage(features)
            levels.append(lateral(features))
        fine, middle, coarse = levels
        middle = middle + _doubled(coarse)
        for block in self.context:
            middle = middle + block(middle)
        output = self.predict(self.head(fine + _doubled(self.narrow(middle)))).float()
        return output[:, :1], output[:, 1:].clamp(max=4).exp() * (PRODUCT_SIDE / 2)


class ServedDetector(nn.Module):
    """The network with the one output that a detector's bundle has."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        """Return each cell's score and distances, of shape (batch, 5, height / 8, width / 8)."""
        logits, distances = self.network(pixels)
        return torch.cat([logits.sigmoid(), distances], dim=1)
