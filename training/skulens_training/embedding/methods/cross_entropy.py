"""A linear classifier over the SKUs, trained together with the backbone."""

from torch import Tensor, nn
from torch.nn import functional as F

from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.base import Method, Outputs


class CrossEntropy(Method):
    def __init__(self, backbone: Backbone, settings: Settings, skus: int) -> None:
        super().__init__(backbone, settings, skus)
        self.head = nn.Linear(backbone.width, skus)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return F.cross_entropy(outputs[0].flatten(0, 1), labels.repeat_interleave(self.views))
