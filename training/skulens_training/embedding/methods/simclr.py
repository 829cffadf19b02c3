"""SimCLR (Chen et al., 2020): the two views of a picture attract, and repel every other view in the batch."""

import torch
from torch import Tensor

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import log_probabilities


def nt_xent(projections: Tensor, *, temperature: float) -> Tensor:
    """`projections` is (pictures, 2, width). The mean over all views, so over both directions."""
    log_probs = log_probabilities(projections.flatten(0, 1), temperature)
    views = torch.arange(len(log_probs), device=log_probs.device)
    return -log_probs[views, views ^ 1].mean()


class SimClr(Method):
    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return nt_xent(outputs[0], temperature=self.settings.temperature)
