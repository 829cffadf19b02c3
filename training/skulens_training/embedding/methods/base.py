"""The base class of the training methods."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn

from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.parts import mlp
from skulens_training.engine.task import Outputs as Outputs


class Method(nn.Module, ABC):
    """A backbone with heads, a loss, and what follows a step. Devices and checkpoints are left to the engine."""

    splits_batch_norm: ClassVar[bool] = False  # if not, several GPUs share their batch statistics

    def __init__(self, backbone: Backbone, settings: Settings, num_skus: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.settings = settings
        self.build_heads(num_skus)

    def build_heads(self, num_skus: int) -> None:
        """Create `head`, and any other module or buffer. The default is a two-layer projection head."""
        self.head: nn.Module = mlp(self.backbone.width, self.backbone.width, self.settings.projection_size)

    @property
    def views(self) -> int:
        """The number of augmented views of each picture in a batch."""
        return self.settings.views or 2

    def forward(self, views: Tensor) -> Outputs:
        """Map (views, pictures, 3, size, size) to tensors whose first axis is the pictures.

        This may run in 16 bits. The first output, of shape (pictures, views, width), is watched for a collapse.
        """
        return [group_by_picture(self.head(self.backbone(views.flatten(0, 1))), views)]

    def targets(self, pictures: Tensor, skus: Tensor) -> Tensor:
        """Return the `labels` for `loss`, given a batch's indices among the training pictures and its SKUs."""
        return skus

    @abstractmethod
    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the batch's loss. `outputs` are in float32, and hold the pictures of every process."""

    def after_step(self, outputs: Outputs) -> None:
        """Update any state, such as a momentum encoder, after the optimiser's step. Gradients are off."""

    def projection(self) -> nn.Module:
        """Return the module that maps backbone features to the part of the head's output that suits retrieval."""
        return self.head


def group_by_picture(rows: Tensor, views: Tensor) -> Tensor:
    """Reshape one row for each of `views` to (pictures, views, width)."""
    return torch.unflatten(rows, 0, views.shape[:2]).transpose(0, 1)
