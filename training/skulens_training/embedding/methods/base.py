"""What a method is: heads, a loss, and what happens after a step. Devices and checkpoints are the loop's."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn

from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.parts import mlp
from skulens_training.engine.task import Outputs as Outputs


class Method(nn.Module, ABC):
    splits_batch_norm: ClassVar[bool] = False  # or else its statistics are shared across GPUs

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
        return self.settings.views or 2

    def forward(self, views: Tensor) -> Outputs:
        """From (views, pictures, 3, size, size) to tensors whose first axis is the pictures. May run in 16 bits.

        The first output, (pictures, views, width), is watched for a collapse.
        """
        return [group_by_picture(self.head(self.backbone(views.flatten(0, 1))), views)]

    def targets(self, pictures: Tensor, skus: Tensor) -> Tensor:
        """What `loss` gets as `labels`, from a batch's places among the training pictures, and its SKUs."""
        return skus

    @abstractmethod
    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """`outputs` are in float32, and hold the pictures of every process."""

    def after_step(self, outputs: Outputs) -> None:
        """Called once the optimiser has stepped, with no gradients."""

    def projection(self) -> nn.Module:
        """From backbone features to the part of the head's output that may serve for retrieval."""
        return self.head


def group_by_picture(rows: Tensor, views: Tensor) -> Tensor:
    """From one row for each of `views` to (pictures, views, width)."""
    return torch.unflatten(rows, 0, views.shape[:2]).transpose(0, 1)
