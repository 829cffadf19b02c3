"""A linear classifier over the SKUs, trained together with the backbone."""

from torch import Tensor, nn
from torch.nn import functional as F

from skulens_training.embedding.methods.base import Method, Outputs


class CrossEntropy(Method):
    """Plain classification, with a linear head."""

    def build_heads(self, num_skus: int) -> None:
        """Create the classifier."""
        self.head = nn.Linear(self.backbone.width, num_skus)

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the mean cross-entropy over all views."""
        return F.cross_entropy(outputs[0].flatten(0, 1), labels.repeat_interleave(self.views))
