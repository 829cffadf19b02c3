"""Supervised contrastive learning (Khosla et al., 2020): all views of a SKU attract, and repel those of others."""

from torch import Tensor

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import log_probabilities, mean_over_positives


def supcon_loss(projections: Tensor, labels: Tensor, *, temperature: float) -> Tensor:
    """Return the SupCon loss, with the mean over positives outside the log.

    `projections` is (views, width), and there is a label for each view.
    """
    return -mean_over_positives(log_probabilities(projections, temperature), labels)


class SupCon(Method):
    """SupCon, with the default projection head."""

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the SupCon loss over all views."""
        labels = labels.repeat_interleave(self.views)
        return supcon_loss(outputs[0].flatten(0, 1), labels, temperature=self.settings.temperature)
