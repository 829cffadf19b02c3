"""A network of any library, as the methods see it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, Self

import torch
from torch import Tensor, nn

from skulens.recipes.errors import invalid_setting
from skulens_training.backbones.weights import Weights

_BATCH_NORM = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


class Backbone(nn.Module, ABC):
    """From normalised pixels (batch, 3, image_size, image_size) to pooled features (batch, width)."""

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

    @abstractmethod
    def forward(self, pixels: Tensor) -> Tensor: ...

    @abstractmethod
    def stages(self) -> list[list[str]]:
        """The names of the network's parameters from input to output, in groups: its stem, each block, and the rest."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the weights under the names that their publisher uses, which outlast a library's own."""

    def freeze_all_but(self, blocks: int) -> None:
        """Leave only the last `blocks`, and what follows them, to be trained."""
        stages, parameters = self.stages(), dict(self.network.named_parameters())
        starts = [
            i
            for i, stage in enumerate(stages)
            if i and any(re.search(r"\.\d+\.", name) and parameters[name].ndim > 1 for name in stage)
        ]
        if blocks > len(starts):
            raise invalid_setting(
                f"train_blocks is {blocks}, and this encoder has {len(starts)}. Unset it to train all."
            )
        self._frozen = {name for stage in stages[: starts[-blocks]] for name in stage}
        for name in self._frozen:
            parameters[name].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """A frozen batch norm keeps its statistics too."""
        super().train(mode)
        for name, module in self.network.named_modules():
            if isinstance(module, _BATCH_NORM) and f"{name}.weight" in self._frozen:
                module.eval()
        return self


class Architecture(Protocol):
    """With no `image_size`, a backbone gets the one that its published weights were made for."""

    def build(self, image_size: int | None, *, pretrained: bool) -> Backbone: ...

    def load(self, image_size: int | None, weights: Weights) -> Backbone: ...
