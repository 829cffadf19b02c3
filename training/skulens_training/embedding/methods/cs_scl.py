"""CS-SCL: SupCon on a *common* field of the projection, while a *style* field is pushed apart within each SKU.

The study's equation is not available. This loss is a reconstruction from its text: see docs/methods.md.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import log_probabilities, mean_over_positives

_MIN_SQUARE = 1e-6  # a distance has no gradient at zero, and below this its square is only rounding


def cs_scl_loss(common: Tensor, style: Tensor, labels: Tensor, temperature: float, alpha: float, beta: float) -> Tensor:
    """Return the CS-SCL loss. Each field is (views, its width), and there is a label for each view."""
    style = F.normalize(style, dim=1)
    distances = (2 - 2 * style @ style.T).clamp(min=_MIN_SQUARE).sqrt()
    pairs = -log_probabilities(common, temperature) + alpha * log_probabilities(style, temperature) - beta * distances
    return mean_over_positives(pairs, labels)


class CsScl(Method):
    """CS-SCL. With `overlap`, the style field also takes in the last entries of the common field."""

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Slice the projections into their two fields, and return the CS-SCL loss."""
        settings, projections = self.settings, outputs[0].flatten(0, 1)
        common = projections[:, : settings.common_size]
        style = projections[:, settings.common_size - (settings.overlap or 0) :]
        labels = labels.repeat_interleave(self.views)
        return cs_scl_loss(common, style, labels, settings.temperature, alpha=settings.alpha, beta=settings.beta)

    def projection(self) -> nn.Module:
        """Return the head with only its common field, as the style field is of no use in retrieval."""
        return nn.Sequential(self.head, _CommonField(self.settings.common_size))


class _CommonField(nn.Module):
    """The first `size` entries of a projection."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, projections: Tensor) -> Tensor:
        return projections[:, : self.size]
