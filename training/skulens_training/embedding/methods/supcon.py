"""Supervised contrastive learning (Khosla et al., 2020): all views of a SKU attract, and repel those of others."""

from torch import Tensor

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import log_probabilities, mean_over_positives


def supcon_loss(projections: Tensor, labels: Tensor, *, temperature: float) -> Tensor:
    """`projections` is (views, width), with a label for each. The mean over positives stands outside the log."""
    return -mean_over_positives(log_probabilities(projections, temperature), labels)


class SupCon(Method):
    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        labels = labels.repeat_interleave(self.views)
        return supcon_loss(outputs[0].flatten(0, 1), labels, temperature=self.settings.temperature)
