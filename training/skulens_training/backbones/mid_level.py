"""A ResNet that stops before its last stage, and pools the two stages before that.

ImageNet's last stage tells kinds of object apart, and forgets the print on them. Two packs of one brand differ in their
colours and lettering, which the middle stages still hold. On shelf crops this is both quicker and more accurate.
"""

from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.vision.published_weights import Published
from skulens_training.backbones.backbone import Backbone
from skulens_training.backbones.timm_models import TimmBackbone
from skulens_training.backbones.weights import Weights

_STAGES = (2, 3)  # as timm numbers them, from 0 for the stem
_BAND_CENTRES = (-0.5, 0.5)  # on an axis from -1 at the top of the crop to 1 at its bottom
_BAND_WIDTH = 0.75
_EPSILON = 1e-6  # the square root has no gradient at zero


class _MidLevelBackbone(TimmBackbone):
    def forward(self, pixels: Tensor) -> Tensor:
        """Return each stage's pooled features as a unit vector, side by side. The pooling is a root mean square."""
        pooled = (_pool_bands(features.square()) for features in self.network(pixels))
        return torch.cat([F.normalize((each + _EPSILON).sqrt(), dim=1) for each in pooled], dim=1)

    def stages(self) -> list[list[str]]:
        names = (name for name, _ in self.network.named_parameters())
        blocks = groupby(names, lambda name: name.startswith("layer") and name.split(".")[:2])
        return [list(block) for _, block in blocks]


def _pool_bands(features: Tensor) -> Tensor:
    """Average (batch, channels, side, side) over an upper and a lower band, to (batch, 2 * channels).

    The edges count less than the centre, as they often show the neighbours.
    """
    side = features.shape[-1]
    axis = (2 * torch.arange(side, device=features.device) + 1) / side - 1
    centres = torch.tensor(_BAND_CENTRES, device=features.device)[:, None, None]
    weights = (-(axis[:, None] ** 2) - axis**2 - ((axis[:, None] - centres) / _BAND_WIDTH) ** 2).flatten(1).softmax(1)
    return (features.flatten(2)[:, None] * weights[:, None]).sum(dim=3).flatten(1)


@dataclass(frozen=True)
class MidLevelArchitecture:
    """The first stages of one of timm's ResNets, under timm's name for it."""

    name: str
    published: Published

    def build(self, image_size: int | None, *, pretrained: bool) -> TimmBackbone:
        """Return the backbone with random weights."""
        assert not pretrained, "its published weights are pinned, and come through `load`"
        import timm

        network: nn.Module = timm.create_model(self.name, features_only=True, out_indices=_STAGES)
        size = image_size or self.published.input_size
        return _MidLevelBackbone(network, image_size=size, mean=self.published.mean, std=self.published.std)

    def load(self, image_size: int | None, weights: Weights) -> Backbone:
        """Return the backbone with `weights`, which may be those of the whole ResNet."""
        return self.build(image_size, pretrained=False).load(weights)
