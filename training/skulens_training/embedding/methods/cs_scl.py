"""CS-SCL: SupCon on a *common* field of the projection, while a *style* field is pushed apart within each SKU.

The study's equation is not available. This loss is a reconstruction from its text: see docs/methods.md.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.base import Outputs
from skulens_training.embedding.methods.parts import log_probabilities, mean_over_positives
from skulens_training.embedding.methods.supcon import SupCon

_MIN_SQUARE = 1e-6  # a distance has no gradient at zero, and below this its square is only rounding


def cs_scl_loss(
    common: Tensor, style: Tensor, labels: Tensor, *, temperature: float, alpha: float, beta: float
) -> Tensor:
    """Each field is (views, its width), with a label for each view."""
    style = F.normalize(style, dim=1)
    distances = (2 - 2 * style @ style.T).clamp(min=_MIN_SQUARE).sqrt()
    pairs = -log_probabilities(common, temperature) + alpha * log_probabilities(style, temperature) - beta * distances
    return mean_over_positives(pairs, labels)


class CsScl(SupCon):
    def __init__(self, backbone: Backbone, settings: Settings, skus: int) -> None:
        super().__init__(backbone, settings, skus)
        self.common = slice(None, settings.common_size)
        self.style = slice(settings.common_size, None)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        projections = outputs[0].flatten(0, 1)
        return cs_scl_loss(
            projections[:, self.common],
            projections[:, self.style],
            labels.repeat_interleave(self.views),
            temperature=self.settings.temperature,
            alpha=self.settings.alpha,
            beta=self.settings.beta,
        )

    def projection(self) -> nn.Module:
        return nn.Sequential(self.head, _Field(self.common))


class _Field(nn.Module):
    def __init__(self, entries: slice) -> None:
        super().__init__()
        self.entries = entries

    def forward(self, projections: Tensor) -> Tensor:
        return projections[:, self.entries]
