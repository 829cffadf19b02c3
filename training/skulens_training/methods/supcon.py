"""Supervised contrastive learning (Khosla et al., 2020): all views of a SKU attract, and repel those of others."""

from typing import ClassVar

from torch import Tensor

from skulens_training.backbones import Backbone
from skulens_training.methods.base import Defaults, Method, Outputs
from skulens_training.methods.parts import log_probabilities, mean_over_positives, mlp
from skulens_training.settings import Settings


def supcon_loss(projections: Tensor, labels: Tensor, *, temperature: float) -> Tensor:
    """`projections` is (views, width), with a label for each. The mean over positives stands outside the log."""
    return -mean_over_positives(log_probabilities(projections, temperature), labels)


class SupCon(Method):
    needs_labels = True
    defaults: ClassVar[Defaults] = {
        "pictures_per_sku": 3,
        "views": 1,
        "temperature": 0.1,
        "projection_size": 256,
        "embedding": "backbone",
    }

    def __init__(self, backbone: Backbone, settings: Settings, skus: int) -> None:
        super().__init__(backbone, settings, skus)
        self.head = mlp(backbone.width, backbone.width, settings.projection_size)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        labels = labels.repeat_interleave(self.views)
        return supcon_loss(outputs[0].flatten(0, 1), labels, temperature=self.settings.temperature)
