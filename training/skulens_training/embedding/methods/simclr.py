"""SimCLR (Chen et al., 2020): the two views of a picture attract, and repel every other view in the batch."""

import torch
from torch import Tensor

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import log_probabilities


def nt_xent(projections: Tensor, *, temperature: float) -> Tensor:
    """Return the NT-Xent loss of `projections`, (pictures, 2, width), averaged over all views."""
    log_probs = log_probabilities(projections.flatten(0, 1), temperature)
    views = torch.arange(len(log_probs), device=log_probs.device)
    return -log_probs[views, views ^ 1].mean()


class SimClr(Method):
    """SimCLR, with the default projection head."""

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return NT-Xent, which ignores the labels."""
        return nt_xent(outputs[0], temperature=self.settings.temperature)
