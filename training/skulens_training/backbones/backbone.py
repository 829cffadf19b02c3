"""The one interface that the methods have to a network of any library."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from skulens.recipes.errors import invalid_setting

_BATCH_NORM = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


class Backbone(nn.Module, ABC):
    """A network from normalised pixels (batch, 3, image_size, image_size) to pooled features (batch, width)."""

    def __init__(self, network: nn.Module, *, image_size: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.network = network
        self.image_size = image_size
        self.mean, self.std = tuple(mean), tuple(std)
        self.has_batch_norm = any(isinstance(module, _BATCH_NORM) for module in network.modules())
        self.has_layer_norm = any(isinstance(module, nn.LayerNorm) for module in network.modules())
        self._frozen: set[str] = set()
        try:
            with torch.no_grad():
                self.width: int = self.eval()(torch.zeros(1, 3, image_size, image_size)).shape[1]
        except (RuntimeError, AssertionError, ValueError) as error:
            raise invalid_setting(f"The encoder cannot take an image_size of {image_size}: {error}") from error

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the pooled features."""
        features: Tensor = self.network(pixels)
        return features

    @abstractmethod
    def stages(self) -> list[list[str]]:
        """Return the parameters' names from input to output, in groups: the stem, each block, and the rest."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the weights under the names that their publisher uses, which outlast a library's own."""

    def freeze_all_but(self, blocks: int) -> None:
        """Freeze everything but the last `blocks` blocks and what follows them."""
        stages, parameters = self.stages(), dict(self.network.named_parameters())
        starts = [
            i
            for i, stage in enumerate(stages)
            if i and any(re.search(r"\.\d+\.", name) and parameters[name].ndim > 1 for name in stage)
        ]
        if blocks > len(starts):
            detail = f"train_blocks is {blocks}, and this encoder has {len(starts)}. Unset it to train all."
            raise invalid_setting(detail)
        self._frozen = {name for stage in stages[: starts[-blocks]] for name in stage}
        for name in self._frozen:
            parameters[name].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Set the mode, but leave frozen batch norms in evaluation mode so that they keep their statistics."""
        super().train(mode)
        for name, module in self.network.named_modules():
            if isinstance(module, _BATCH_NORM) and f"{name}.weight" in self._frozen:
                module.eval()
        return self
