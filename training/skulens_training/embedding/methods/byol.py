"""BYOL (Grill et al., 2020): one view predicts a momentum encoder's projection of the other, with no negatives."""

import torch
from torch import Tensor
from torch.nn import functional as F

from skulens_training.embedding.methods.base import Method, Outputs, group_by_picture
from skulens_training.embedding.methods.parts import mlp, momentum_encoder, momentum_update

_HIDDEN = 4096


def byol_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    """Return the squared distance from each prediction to the other view's target, summed over both directions.

    Both arguments are (pictures, 2, width).
    """
    difference = F.normalize(predictions, dim=2) - F.normalize(targets.detach().flip(1), dim=2)
    return difference.square().sum(dim=(1, 2)).mean()


class Byol(Method):
    """BYOL, with an online network, a predictor and a target network."""

    def build_heads(self, num_skus: int) -> None:
        """Create the projector, the predictor and the target network."""
        size = self.settings.projection_size
        self.head = mlp(self.backbone.width, _HIDDEN, size, batch_norm=True)
        self.predictor = mlp(size, *[_HIDDEN] * (self.settings.predictor_layers - 1), size, batch_norm=True)
        self.target = momentum_encoder(self.backbone, self.head)

    def forward(self, views: Tensor) -> Outputs:
        """Return the online projections, the predictions and the targets."""
        images = views.flatten(0, 1)
        projections = self.head(self.backbone(images))
        with torch.no_grad():
            targets = self.target(images)
        return [group_by_picture(rows, views) for rows in (projections, self.predictor(projections), targets)]

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the loss of the predictions against the targets."""
        _, predictions, targets = outputs
        return byol_loss(predictions, targets)

    def after_step(self, outputs: Outputs) -> None:
        """Move the target network towards the online one."""
        momentum_update(self.target, self.backbone, self.head, momentum=self.settings.ema_momentum)
