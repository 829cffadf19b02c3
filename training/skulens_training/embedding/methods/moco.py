"""MoCo v2 (Chen et al., 2020): a view must pick its own key, made by a momentum encoder, out of a queue."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens_training.embedding.methods.base import Method, Outputs
from skulens_training.embedding.methods.parts import momentum_encoder, momentum_update

_MAX_SPLITS = 4
_PICTURES_PER_SPLIT = 16  # Fewer make poor batch statistics.


def info_nce(queries: Tensor, keys: Tensor, queue: Tensor, *, temperature: float) -> Tensor:
    """Return the InfoNCE loss.

    `queries` and their `keys` are (pictures, width). `queue` is (negatives, width), of unit vectors.
    """
    queries, keys = F.normalize(queries, dim=1), F.normalize(keys, dim=1)
    logits = torch.cat([(queries * keys).sum(1, keepdim=True), queries @ queue.T], dim=1) / temperature
    return -logits.log_softmax(1)[:, 0].mean()


class Moco(Method):
    """MoCo v2, with a key encoder and a queue of recent keys."""

    splits_batch_norm = True

    def build_heads(self, num_skus: int) -> None:
        """Create the projection head, the key encoder, and a queue of random keys."""
        super().build_heads(num_skus)
        self.key_encoder = momentum_encoder(self.backbone, self.head)
        self.queue = nn.Buffer(F.normalize(torch.randn(self.settings.queue_size, self.settings.projection_size), dim=1))

    def forward(self, views: Tensor) -> Outputs:
        """Return the queries, from the first views, and the keys, from the second.

        Batch norm would let a query recognise its key by the statistics of their batch. So each side goes through in
        splits, which are contiguous for the queries and interleaved for the keys.
        """
        pictures = views.shape[1]
        splits = min(_MAX_SPLITS, max(2, pictures // _PICTURES_PER_SPLIT)) if self.backbone.has_batch_norm else 1
        queries = torch.cat([self.head(self.backbone(part)) for part in views[0].tensor_split(splits)])
        with torch.no_grad():
            interleaved = [torch.arange(first, pictures, splits, device=views.device) for first in range(splits)]
            keys = torch.cat([self.key_encoder(views[1][rows]) for rows in interleaved])
        return queries[:, None], keys[torch.cat(interleaved).argsort()]

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return InfoNCE, with the queue as negatives."""
        queries, keys = outputs
        return info_nce(queries[:, 0], keys, self.queue, temperature=self.settings.temperature)

    def after_step(self, outputs: Outputs) -> None:
        """Move the key encoder towards the online one, and put the batch's keys into the queue."""
        momentum_update(self.key_encoder, self.backbone, self.head, momentum=self.settings.ema_momentum)
        self.queue.copy_(torch.cat([F.normalize(outputs[1], dim=1), self.queue])[: len(self.queue)])
